#include "compiler/fusion/paired_sums.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/fusion/bound_step.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {
namespace {

MatrixShape matrix_shape_of(const Value& weights) {
  const Int columns = weights.type.shape.back().fixed();
  return {weights.type.count().fixed() / columns, columns};
}

bool is_near_one(double norm) { return norm >= 0.5 && norm <= 2; }

/// Nothing if a column has many tiny weights, as where a matrix is pruned, banded or triangular.
/// Its sum may then be small beside the row's norm. Nothing either for a norm so far from 1 that
/// scaling it could take the sums out of float32's range.
std::optional<std::vector<double>> norms_of_dense_columns(const Value& weights) {
  constexpr double kTinyShareOfRms = 1.0 / 256;
  constexpr Int kWeightsPerTinyOne = 32;
  constexpr double kLeastNorm = 0x1p-40;
  constexpr double kGreatestNorm = 0x1p10;
  const auto [depth, columns] = matrix_shape_of(weights);
  const auto rows = weights.elements<float>() | std::views::chunk(columns);
  std::vector<double> norms(columns);
  for (const std::span<const float> row : rows) {
    for (Int column = 0; column < columns; ++column)
      norms[column] += double{row[column]} * row[column];
  }
  std::vector<float> tiny;
  for (double& norm : norms) {
    norm = std::sqrt(norm);
    if (!std::isgreaterequal(norm, kLeastNorm) || norm > kGreatestNorm) return std::nullopt;
    tiny.push_back(static_cast<float>(kTinyShareOfRms * norm / std::sqrt(depth)));
  }
  Ints counts(columns);
  for (const std::span<const float> row : rows) {
    for (Int column = 0; column < columns; ++column)
      counts[column] += std::abs(row[column]) < tiny[column] ? 1 : 0;
  }
  if (std::ranges::max(counts) * kWeightsPerTinyOne > depth) return std::nullopt;
  return norms;
}

const Value& weights_of(const Graph& graph, const Node& layer) {
  return graph.value(layer.inputs[1]);
}

std::set<MatrixShape> shapes_that_gain(const Graph& graph, const CompileOptions& options) {
  constexpr double kLeastGain = 1.1;
  std::set<MatrixShape> shapes;
  double plain = 0;
  double paired = 0;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!node.op.is_product()) continue;
    const Vector<Choice> choices = allowed_choices(BoundStep(graph, {id}).step, options);
    const auto sums_plainly = [&](const Choice& choice) {
      return !choice.kernel->is_winograd || !is_linear_layer(graph, node);
    };
    const double cost = std::ranges::find_if(choices, sums_plainly)->offer.cost;
    const bool gains = !sums_plainly(choices[0]) && norms_of_dense_columns(weights_of(graph, node));
    if (gains) shapes.insert(matrix_shape_of(weights_of(graph, node)));
    plain += cost;
    paired += gains ? choices[0].offer.cost : cost;
  }
  return plain >= kLeastGain * paired ? shapes : std::set<MatrixShape>();
}

/// A loop's weights are not scaled, so any that it shares with other layers would be stored twice.
void drop_shapes_in_loops(const Graph& graph, std::set<MatrixShape>& shapes) {
  for (const NodeId id : graph.ordered_nodes()) {
    if (!graph.node(id).body) continue;
    for (const MatrixShape& shape : matrix_shapes_in(*graph.node(id).body)) shapes.erase(shape);
  }
}

bool has_float16(const NamedGraph& entry) {
  return std::ranges::any_of(
      std::views::iota(ValueId{0}, entry.graph.mark().values),
      [&](ValueId id) { return entry.graph.value(id).type.dtype == DType::F16; });
}

/// Nothing if the layer needs no factors, or if they would not help.
std::optional<Expr> with_scaled_columns(Expr layer, bool may_shrink) {
  const std::optional<std::vector<double>> norms = norms_of_dense_columns(layer.operand(1).value());
  if (!norms || std::ranges::all_of(*norms, is_near_one)) return std::nullopt;
  std::vector<double> sizes;
  for (const double norm : *norms) {
    if (norm > 2 && !may_shrink) return std::nullopt;
    const double size = std::exp2(std::round(std::log2(norm)));
    sizes.push_back(may_shrink ? size : std::min(size, 1.0));
  }
  const Expr factors = constant(layer.graph(), {DType::F32, {std::ssize(sizes)}}, sizes);
  return make(layer.producer()->op, {layer.operand(0), layer.operand(1) / factors}) * factors;
}

void scale_layers(Graph& graph, const std::set<MatrixShape>& shapes, bool may_shrink) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!is_linear_layer(graph, node) ||
        !shapes.contains(matrix_shape_of(weights_of(graph, node))) ||
        is_gathered(graph, node.inputs[1]))
      continue;
    const Graph::Mark mark = graph.mark();
    graph.set_origin({.guard = node.origin.guard});
    if (const std::optional<Expr> scaled =
            with_scaled_columns({graph, node.outputs[0]}, may_shrink))
      graph.replace(node.outputs[0], scaled->id(), mark);
  }
}

}  // namespace

bool is_linear_layer(const Graph& graph, const Node& node) {
  if ((!node.op.is<MatMul>() && !node.op.is<Convolution>()) || node.inputs.size() != 2)
    return false;
  const Value& weights = weights_of(graph, node);
  const Dims& shape = weights.type.shape;
  return weights.constant && weights.type.dtype == DType::F32 && !weights.type.count().is(0) &&
         weights.type.count() == shape.end()[node.op.is<MatMul>() ? -2 : -3] * shape.back();
}

bool suits_paired_sums(const Value& weights) {
  const std::optional<std::vector<double>> norms = norms_of_dense_columns(weights);
  return norms && std::ranges::all_of(*norms, is_near_one);
}

std::set<MatrixShape> matrix_shapes_in(const Graph& graph) {
  std::set<MatrixShape> shapes;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.body) shapes.merge(matrix_shapes_in(*node.body));
    if (is_linear_layer(graph, node)) shapes.insert(matrix_shape_of(weights_of(graph, node)));
  }
  return shapes;
}

std::set<MatrixShape> shapes_worth_pairing(std::span<const NamedGraph> graphs,
                                           const CompileOptions& options) {
  std::set<MatrixShape> shapes;
  for (const NamedGraph& entry : graphs) shapes.merge(shapes_that_gain(entry.graph, options));
  return shapes;
}

void scale_columns(std::span<NamedGraph> graphs, std::set<MatrixShape> shapes) {
  for (const NamedGraph& entry : graphs) drop_shapes_in_loops(entry.graph, shapes);
  // Weights that came as float16 are stored so only while that type has each of them exactly.
  const bool may_shrink = std::ranges::none_of(graphs, has_float16);
  for (NamedGraph& entry : graphs) scale_layers(entry.graph, shapes, may_shrink);
}

}  // namespace tfc
