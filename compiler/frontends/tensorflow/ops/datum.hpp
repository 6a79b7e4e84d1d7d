// What passes along a model's edges. Only tensors are left of it after the import.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::tf {

/// Nothing for an unknown rank, and -1 for an unknown extent.
using ItemShape = std::optional<Dims>;
inline bool is_unknown(Dim extent) { return is_fixed_within(extent, -1); }

/// A TensorList or a TensorArray. Items that were never set are zeros.
struct List {
  DType dtype = DType::F32;
  Dim length = 0;
  /// What is known of an item's shape. Once any is set, that of the greatest.
  ItemShape item;
  /// The items along a first dimension. Nothing if none is set.
  std::optional<Expr> items;
  /// Whether a write past its end makes it longer.
  bool grows = false;
  /// The dimensions in which its items may differ, and are padded.
  std::set<Int> ragged_dims;
  /// If there are any, each item's own shape, as a row of int64.
  std::optional<Expr> shapes;

  /// Whether each item is a ragged tensor. `items` then has the counts of each one's parts.
  bool holds_variants = false;
  /// For each of those parts: [length, the most entries that an item has, ...].
  Exprs pools;

  /// The node that makes it, if it is a TensorArray.
  Int array = kNone;
  /// The items that have been set, if that is known and they are not all.
  std::optional<std::set<Int>> written = std::set<Int>();

  /// The items as one tensor, with zeros if none is set. Their shape must be known.
  Expr stacked(Graph& graph) const;
  /// Lets the items differ in `dims` too.
  void make_ragged(Graph& graph, const std::set<Int>& dims);
};

/// A scalar or a vector of variants, each of which holds a ragged tensor.
struct Variants {
  /// Each variant has a run of the entries along the pool's first dimension.
  struct Part {
    Expr pool;
    /// int64, with the shape of the variants.
    Expr starts;
    Expr counts;
  };

  /// The row lengths of each ragged dimension, and then the flat values.
  std::vector<Part> parts;

  const Dims& shape() const { return parts[0].counts.shape(); }
};

struct Handle {
  std::string variable;
  /// Whether any op reads the variable through it, as in TensorFlow 1.
  bool is_reference = false;
};

/// Random values within bounds.
struct Noise {
  SymbolicType type;
  std::array<double, 2> bounds{};
  /// The node that draws them.
  Int source = kNone;
  /// Only if a seed decides them.
  std::optional<Expr> values;
};

using Datum = std::variant<Expr, List, Variants, Handle, Noise>;
using Data = std::vector<Datum>;

/// The tensors that hold the datum in a run.
Exprs tensors_in(const Datum& datum);
/// The same kind of thing, held by `tensors`.
Datum with_tensors(Datum datum, const Exprs& tensors);

/// A list with no item set gets zeros for items like those of `other`, and any list is ragged where
/// `other` is. Anything else stays as it is.
Datum filled_like(Datum datum, const Datum& other, Graph& graph);
/// Whether one can take the other's place in a run, if need be with other extents.
bool are_alike(const Datum& first, const Datum& second);
std::string describe(const Datum& datum);

}  // namespace tfc::tf
