// What passes along a model's edges. Only tensors are left of it after the import.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>

#include "compiler/import/model.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::tf {

/// A TensorList or a TensorArray. Its items have one shape, and those never set are zeros.
struct List {
  DType dtype = DType::F32;
  Int length = 0;
  /// What is known of an item's shape.
  PartialShape item;
  /// The items along a first dimension. Nothing if none is set.
  std::optional<Expr> items;
  /// Whether a write past its end makes it longer.
  bool grows = false;

  /// It fails if the items' shape is not known.
  Expr stacked(Graph& graph) const;
};

struct Handle {
  std::string variable;
  /// Whether any op reads the variable through it, as in TensorFlow 1.
  bool is_reference = false;
};

/// Random values, of which only the bounds are known.
struct Noise {
  Type type;
  std::array<double, 2> bounds{};
  /// The node that draws them.
  Int source = kNone;
};

using Datum = std::variant<Expr, List, Handle, Noise>;
using Data = std::vector<Datum>;

/// The tensor that holds it in a run, if there is one.
std::optional<Expr> tensor_in(const Datum& datum);
/// The same kind of thing, held by `tensor`.
Datum with_tensor(Datum datum, Expr tensor);

/// A list with no item set gets zeros for items like those of `other`. Anything else stays as it
/// is.
Datum filled_like(Datum datum, const Datum& other, Graph& graph);
/// Whether one can take the other's place in a run.
bool are_alike(const Datum& first, const Datum& second);
std::string describe(const Datum& datum);

}  // namespace tfc::tf
