// Builds a `while` as a Repeat: a body that gives the next condition and the next carried values.
#pragma once

#include <functional>
#include <set>

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

class LoopBuilder {
 public:
  /// The loop runs if `goes_on` holds. It carries `first`, and the model's `variables` that it
  /// assigns.
  LoopBuilder(Scope& outer, Expr goes_on, const Exprs& first, std::set<std::string> variables = {});

  /// The graph for the scope that `begin` and `end` take.
  Graph& body() { return body_; }
  /// Adds the body's inputs, and returns the carried values as an iteration finds them.
  Exprs begin(Scope& scope);
  /// Adds the body's outputs.
  void end(Scope& scope, Expr goes_on, const Exprs& next);
  /// After `end`: whether constants alone show that the loop stops after its first iteration.
  bool runs_once() const;
  /// After `end`: adds the loop to the outer graph, gives `take` the last carried values, and then
  /// assigns the variables.
  void add(const std::function<void(const Exprs&)>& take);

 private:
  Scope* outer_;
  std::set<std::string> variables_;
  /// The condition, the carried values, the variables and, after `end`, the captured values.
  Exprs operands_;
  Int carried_count_;
  Graph body_;
};

}  // namespace tfc
