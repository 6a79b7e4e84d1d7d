// What a lowering sees of its node. An attribute that it does not read refuses the node.
#pragma once

#include <set>

#include "compiler/import/model.hpp"
#include "compiler/ir/expr.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

class NodeContext {
 public:
  NodeContext(Graph& graph, const Node& node, Exprs inputs)
      : graph_(&graph), node_(&node), inputs_(std::move(inputs)) {}

  Graph& graph() const { return *graph_; }
  const std::string& op() const { return node_->op; }

  Expr input(Int index);
  /// The inputs from `first` on, of which there must be at least `least`.
  Exprs inputs(Int first = 0, Int least = 1);
  Int input_count() const { return std::ssize(inputs_); }
  /// An input that must be known at compile time.
  Expr known(Int index);
  Ints known_ints(Int index);
  Int known_int(Int index);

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
  /// For attributes that change no result.
  void ignore(std::initializer_list<std::string_view> names) {
    read_.insert(names.begin(), names.end());
  }

  /// Fails if an input or an attribute was not read.
  void check_all_read() const;

 private:
  template <class T>
  T single(std::string_view name, const std::vector<T>& values, std::optional<T> otherwise) const;

  Graph* graph_;
  const Node* node_;
  Exprs inputs_;
  Int inputs_read_ = 0;
  std::set<std::string_view> read_;
};

/// `axis`, which may count from the end, as a dimension below `rank`.
Int dimension_of(Int axis, Int rank);

}  // namespace tfc::tf
