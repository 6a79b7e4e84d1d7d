// A graph that is being built, which is an entry's or a loop's body, with what is known in it.
#pragma once

#include <set>

#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/scope/captures.hpp"
#include "compiler/build/scope/ragged_facts.hpp"
#include "compiler/build/scope/size_facts.hpp"
#include "compiler/build/scope/string_extents.hpp"
#include "compiler/build/scope/variables.hpp"

namespace tfc {

class Scope {
 public:
  /// For an entry. The variables in `state` become inputs of `graph`, and the others constants.
  Scope(Graph& graph, const std::set<std::string>& state, BoundsInUse& bounds)
      : graph_(&graph),
        captures_(graph, nullptr),
        variables_(graph, state),
        sizes_(graph, bounds, true),
        strings_(graph, captures_, nullptr) {}
  Scope(Graph& body, Scope& outer, bool takes_any_size)
      : graph_(&body),
        outer_(&outer),
        captures_(body, &outer.captures_),
        variables_(body, outer.variables_, captures_),
        sizes_(body, outer.sizes_.bounds(), takes_any_size),
        strings_(body, captures_, &outer.strings_) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() = default;

  Graph& graph() const { return *graph_; }
  /// Null for an entry.
  const Scope* outer() const { return outer_; }

  Captures& captures() { return captures_; }
  const Captures& captures() const { return captures_; }
  VariableValues& variables() { return variables_; }
  const VariableValues& variables() const { return variables_; }
  SizeFacts& sizes() { return sizes_; }
  const SizeFacts& sizes() const { return sizes_; }
  StringExtents& strings() { return strings_; }
  RaggedFacts& ragged() { return ragged_; }

 private:
  Graph* graph_;
  const Scope* outer_ = nullptr;
  Captures captures_;
  VariableValues variables_;
  SizeFacts sizes_;
  StringExtents strings_;
  RaggedFacts ragged_;
};

}  // namespace tfc
