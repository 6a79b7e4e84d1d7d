// Which products may take Winograd's inner product. It adds inputs to weights, so its error is a
// share of a row's norm times a column's, and least where those are equal. That is about a plain
// sum's error if both are dense. The kernel looks at the rows, and the columns are judged here.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// Whether the node multiplies each row, or each pixel, by one matrix of constant float32 weights.
bool is_linear_layer(const Graph& graph, const Node& node);

/// Whether each column of a linear layer's weights is dense, and has a norm near 1.
bool suits_paired_sums(const Value& weights);

/// Whether pairs make the products of some graph a tenth faster on the options' target. If so, the
/// columns of the layers that gain get norms near 1, and their results are scaled back. The factors
/// are powers of two, so a variant that sums plainly gives the bits that it would without them.
bool prepare_for_pairs(std::span<NamedGraph> graphs, const CompileOptions& options);

}  // namespace tfc
