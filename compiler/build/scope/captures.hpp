// The values that a loop's body reads from the graphs around it.
#pragma once

#include <map>
#include <optional>

#include "compiler/ir/expr.hpp"

namespace tfc {

class Captures {
 public:
  /// `outer` belongs to the next graph out. It is null for an entry's graph.
  Captures(Graph& graph, Captures* outer) : graph_(&graph), outer_(outer) {}

  /// `tensor` as a value of this graph. One from a graph around it becomes a constant, a size or
  /// one more input.
  Expr inside(Expr tensor);
  /// What those inputs stand for in the next graph out, in their order.
  const Exprs& operands() const { return operands_; }
  /// The same for one value. Nothing if it is no such input.
  std::optional<Expr> operand_for(Expr input) const;

 private:
  Graph* graph_;
  Captures* outer_;
  Exprs operands_;
  /// By the values in the next graph out.
  std::map<ValueId, Expr> inner_values_;
};

}  // namespace tfc
