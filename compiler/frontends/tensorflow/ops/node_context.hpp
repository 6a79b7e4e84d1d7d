// What a lowering sees of its node. An attribute that it does not read refuses the node.
#pragma once

#include <set>

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/frontends/tensorflow/ops/datum.hpp"
#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

class NodeContext {
 public:
  NodeContext(DatumScope& scope, const Model& model, Int number, Data inputs);

  Graph& graph() const;
  DatumScope& scope() const { return *scope_; }
  const Model& model() const { return *model_; }
  Int number() const { return number_; }

  /// An input that may be a list or a variable.
  const Datum& datum(Int index);
  /// Lowers the node as another op, with `first` for its first input.
  Exprs lower_as(std::string_view op, Expr first);
  /// The results of one of TensorFlow's ops on other inputs, as a part of this node's work.
  Exprs call(std::string_view op, const Exprs& inputs, Attributes attributes = {}) const;
  Expr input(Int index);
  /// The inputs from `first` on, of which there must be at least `least`.
  Exprs inputs(Int first = 0, Int least = 1);
  /// An input that must hold integers, as int64.
  Expr indices(Int index);
  Int input_count() const { return std::ssize(inputs_); }
  /// An input that must be known at compile time.
  Expr known(Int index);
  Ints known_ints(Int index);
  Int known_int(Int index);
  std::vector<std::string> known_strings(Int index);
  /// An input that must hold strings.
  Expr strings(Int index);
  /// An input of sizes, which may vary. It checks that those which do are not negative.
  Dims sizes(Int index);
  Dim size(Int index);
  /// The same for sizes that must be at most `most`. `excess` says what it means if one is not.
  Dims sizes(Int index, Dim most, const std::string& excess);
  Dim size(Int index, Dim most, const std::string& excess);
  /// Whether a run may find a -1 in an input of sizes, where the model itself has none.
  bool may_leave_open(Int index);

  // Saved files omit attributes that have their default values. Without one, it must be there.
  Int integer(std::string_view name, std::optional<Int> otherwise = {});
  bool flag(std::string_view name, bool otherwise = false) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  float real(std::string_view name, float otherwise);
  std::string string(std::string_view name, std::optional<std::string> otherwise = {});
  /// A string that must be among `choices`. The first is the default.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> choices);
  DType dtype(std::string_view name, std::optional<DType> otherwise = {});
  /// All values of an attribute; none if it is not there.
  const Attribute& attribute(std::string_view name);
  /// For attributes that change no result in this case. Those that never do are in the op's row.
  void ignore(std::initializer_list<std::string_view> names) {
    read_.insert(names.begin(), names.end());
  }

  /// Fails if an input or an attribute was not read.
  void check_all_read() const;

 private:
  template <class T>
  T single(std::string_view name, std::span<const T> values, std::optional<T> otherwise) const;

  DatumScope* scope_;
  const Model* model_;
  Int number_;
  const NodeDef* node_;

  Data inputs_;
  Int inputs_read_ = 0;
  std::set<std::string_view> read_;
};

}  // namespace tfc::tf
