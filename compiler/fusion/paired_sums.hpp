// Which products may take Winograd's inner product. It adds inputs to weights, so its error is a
// share of a row's norm times a column's, and least where those are equal. That is about a plain
// sum's error if both are dense. The kernel looks at the rows, and the columns are judged here.
#pragma once

#include <set>

#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// Whether the node multiplies each row, or each pixel, by one matrix of constant float32 weights.
bool is_linear_layer(const Graph& graph, const Node& node);

/// Whether each column of a linear layer's weights is dense, and has a norm near 1.
bool suits_paired_sums(const Value& weights);

/// The depth and the columns of a linear layer's weights.
using MatrixShape = std::pair<Int, Int>;

/// Those of the graph's linear layers, with the ones in its loops.
std::set<MatrixShape> matrix_shapes_in(const Graph& graph);

/// The shapes of the layers that would gain by pairs on the options' target, once their columns are
/// scaled. An entry counts only if all its products together gain a tenth.
std::set<MatrixShape> shapes_worth_pairing(std::span<const NamedGraph> graphs,
                                           const CompileOptions& options);

/// Gives the columns of the layers of these shapes norms near 1, and scales their results back. The
/// factors are powers of two, so a variant that sums plainly gives the bits that it would without
/// them. Layers go by their shapes so that entries which share weights scale them alike.
void scale_columns(std::span<NamedGraph> graphs, std::set<MatrixShape> shapes);

}  // namespace tfc
