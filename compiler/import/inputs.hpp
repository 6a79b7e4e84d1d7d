// The tensors at which a graph is cut.
#pragma once

#include "compiler/import/importer.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::tf {

/// Adds the graph input, or the pinned constant, that stands for `tensor`.
Expr add_input(const Model& model, TensorRef tensor, const InputRequest& request,
               Imported& imported);

}  // namespace tfc::tf
