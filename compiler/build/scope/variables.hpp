// The values that a model's variables have at the point of a graph that is being built.
#pragma once

#include <map>
#include <set>

#include "compiler/build/scope/captures.hpp"
#include "compiler/build/scope/constant.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

class VariableValues {
 public:
  /// For an entry. The variables in `state` become inputs of `graph`, and the others constants.
  VariableValues(Graph& graph, const std::set<std::string>& state)
      : graph_(&graph), state_(&state) {}
  /// For a loop's body, which captures the variables that it reads.
  VariableValues(Graph& body, VariableValues& outer, Captures& captures)
      : graph_(&body), outer_(&outer), captures_(&captures) {}

  /// As the model loads, variables may lack a value or change their shape, and loops are unrolled.
  void begin_loading() { is_loading_ = true; }
  bool is_loading() const { return is_loading_; }

  void declare(const std::string& variable, Constant initial);
  const Constant& initial(const std::string& variable) const;
  bool has_value(const std::string& variable) const;
  Expr read(const std::string& variable);
  /// The assignment takes effect only under the guard of the graph's origin.
  void assign(const std::string& variable, Expr value);
  /// Gives a variable the value that it has at the start of a loop's body.
  void carry(const std::string& variable, Expr value) { values_[variable] = value; }
  const std::set<std::string>& assigned() const { return assigned_; }

 private:
  Graph* graph_;
  bool is_loading_ = false;
  std::map<std::string, Expr> values_;
  std::set<std::string> assigned_;
  // Only in a body.
  VariableValues* outer_ = nullptr;
  Captures* captures_ = nullptr;
  // Only in an entry.
  const std::set<std::string>* state_ = nullptr;
  std::map<std::string, Constant> initial_;
};

}  // namespace tfc
