// The passes that change the precision of products. docs/precision.md describes the whole.
#pragma once

#include "compiler/contract/compiled_plan.hpp"
#include "compiler/contract/options.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

/// Gives the model's own products of integers the dtypes that run fastest. No result changes.
void narrow_integer_products(Graph& graph, const CompileOptions& options);

/// Gives the products of bytes words instead, where the target is faster so. No result changes.
void widen_bytes(Graph& graph, const CompileOptions& options);

/// Gives the products of bytes a signed input, where the target wants that. No result changes.
void sign_bytes(Graph& graph, const CompileOptions& options);

/// Makes the plan of one graph, which has been rewritten.
using PlanMaker = std::function<CompiledPlan(Graph)>;

/// Changes a rewritten graph to the precision that the options ask for.
PrecisionReport reduce_precision(Graph& graph, const Samples& samples,
                                 const CompileOptions& options, const PlanMaker& make_plan);

void fold_scales(Graph& graph);

/// Respells the scales and quantizers of an int8 graph in shorter forms. oneDNN does not take
/// those, so a graph in which it runs a product stays as it is. Only where tfc has
/// calibrated the graph, and so measures its error, may a code change by more than rounding.
void shorten_epilogues(Graph& graph, const CompileOptions& options, bool is_calibrated);

}  // namespace tfc
