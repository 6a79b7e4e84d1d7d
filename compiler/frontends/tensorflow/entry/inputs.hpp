// The tensors at which a graph is cut.
#pragma once

#include "compiler/frontends/tensorflow/entry/ports.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::tf {

/// Adds the graph input, or the pinned constant, that stands for `port`. `computed` is the type
/// that its tensor has when the graph is not cut there. `named_sizes` are the entry's so far.
Expr add_input(const Model& model, const Port& port, const std::string& plan_name,
               const std::optional<SymbolicType>& computed, Graph& graph,
               std::map<std::string, Dim>& named_sizes, std::vector<std::string>& notes);

}  // namespace tfc::tf
