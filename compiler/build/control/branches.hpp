// An `if` in a flat graph: each branch's layers get a guard, and a Select takes the results.
#pragma once

#include <map>
#include <optional>

#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Predicates, each with the value that it must have for a layer to run.
using Conditions = std::map<ValueId, bool>;

/// Chooses between what the two sides of one predicate have computed.
class BranchJoin {
 public:
  /// `conditions` are those under which the predicate exists. `source` names the `if`.
  BranchJoin(Scope& scope, std::string source, Conditions conditions, Expr predicate)
      : scope_(&scope),
        source_(std::move(source)),
        conditions_(std::move(conditions)),
        predicate_(predicate) {}

  /// Lets what is added from now on run on one side, or with no side after both.
  void begin(std::optional<bool> side) const;
  /// For tensors of one dtype and rank. Two shapes are padded to one, and the result is cut to that
  /// of the side taken; the scope must then take any size. Call it after `begin` with no side.
  Expr selected(Expr if_true, Expr if_false) const;

 private:
  Scope* scope_;
  std::string source_;
  Conditions conditions_;
  Expr predicate_;
};

/// One bool that is true when all conditions hold. It is computed unconditionally.
std::optional<Expr> guard_of(Graph& graph, const Conditions& conditions);
/// Lets what is added to `graph` from now on stand for the model's layer `source`, and run under
/// `conditions`.
void begin_layer(Graph& graph, const std::string& source, const Conditions& conditions);

}  // namespace tfc
