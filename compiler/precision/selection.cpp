#include "compiler/precision/selection.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/fusion/fusion.hpp"
#include "compiler/precision/filter.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/singularities.hpp"

namespace tfc {
namespace {

/// A smaller gain is not worth the error.
constexpr double kWorthwhile = 0.95;
/// What the sums of a layer with trained weights usually fit.
constexpr Int kUsualSumBits = 26;

Dim channels_of(const Graph& graph, ValueId value) {
  const Dims& shape = graph.value(value).type.shape;
  return shape.empty() ? 1 : shape.back();
}

/// The nodes that read the value, or what is only moved from it. kNone is an output of the graph.
std::set<NodeId> final_readers(const Graph& graph, ValueId value) {
  std::set<NodeId> readers;
  std::set<NodeId> passed;
  for (std::vector pending = {value}; !pending.empty();) {
    const Value& next = graph.value(pending.back());
    pending.pop_back();
    for (const NodeId reader : next.readers) {
      if (reader == kNone || !passes_channels_on(graph, graph.node(reader))) {
        readers.insert(reader);
      } else if (passed.insert(reader).second) {
        pending.push_back(graph.node(reader).outputs[0]);
      }
    }
  }
  return readers;
}

/// The sources of each concat along the channels.
std::vector<ValueIds> joined_tensors(const Graph& graph) {
  std::vector<ValueIds> all;
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!node.op.is<Concat>() || !passes_channels_on(graph, node)) continue;
    all.emplace_back(std::from_range,
                     sources_of(graph, node.outputs[0]) | std::views::transform(&Source::value));
  }
  return all;
}

bool has_finite_floats(Expr weights) {
  return weights.dtype() == DType::F32 &&
         std::ranges::all_of(weights.value().elements<float>(),
                             [](float weight) { return std::isfinite(weight); });
}

/// A tied table must stay one tensor, and a matrix takes `--weights` if that is the narrower.
bool is_left_to_narrowing(const Graph& graph, const Node& product, const CompileOptions& options) {
  return is_gathered(graph, product.inputs[1]) ||
         (product.op.is<MatMul>() && options.weights > options.format_of_precision());
}

std::optional<Layer> layer_of(Expr result, const FilterShape& filter,
                              const CompileOptions& options) {
  const Op& op = result.producer()->op;
  const auto cost = [&](const Op& form, DType x, DType weights, const CompileOptions& machine) {
    return layer_cost(form, {x, result.operand(0).shape()}, {weights, result.operand(1).shape()},
                      machine);
  };
  Layer layer;
  double reduced = 0;
  if (options.precision == Precision::kBfloat16) {
    reduced = cost(with_sums(op, Sums::Wide), DType::BF16, DType::BF16, options);
  } else {
    const auto of_bytes = [&](Sums sums, const Target& target) {
      return cost(with_sums(op, sums, kUsualSumBits), DType::U8, DType::I8,
                  options.for_target(target));
    };
    const auto gains_by_small_pairs = [&](const Target& target) {
      return of_bytes(Sums::SmallPairs, target) < of_bytes(Sums::Wide, target);
    };
    reduced = of_bytes(Sums::SmallPairs, options.target);
    // All variants have the same weights.
    layer.needs_small_pairs =
        filter.inputs > 1 && (std::ranges::any_of(options.lesser_targets, gains_by_small_pairs) ||
                              gains_by_small_pairs(options.target));
  }
  const double plain = cost(op, DType::F32, DType::F32, options);
  layer.gain = std::max(plain - reduced, 1.0);
  return !options.optimizes || reduced < kWorthwhile * plain ? std::optional(layer) : std::nullopt;
}

}  // namespace

bool passes_channels_on(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (op.traits().on_reduced != OnReduced::kPicks || node.outputs.size() != 1) return false;
  const Int last = graph.value(node.outputs[0]).type.rank() - 1;
  if (last < 0 || graph.value(node.inputs[0]).type.rank() == 0) return false;
  if (channels_of(graph, node.outputs[0]).varies()) return false;
  if (const auto* concat = op.as<Concat>()) return concat->axis == last;
  if (channels_of(graph, node.inputs[0]) != channels_of(graph, node.outputs[0])) return false;
  if (op.is<Transpose>() || op.is<Slice>())
    return op.traits().axis_after(op, {graph.types(node.inputs), 0, last}) == last;
  if (op.is<Pad>() && node.inputs.size() == 2) {
    const Value& fill = graph.value(node.inputs[1]);
    return fill.constant && fill.type.dtype == DType::F32 && fill.constant->as<float>()[0] == 0;
  }
  return true;
}

std::vector<Source> sources_of(const Graph& graph, ValueId value) {
  constexpr std::size_t kMostSources = 256;
  const NodeId producer = graph.value(value).producer;
  if (producer == kNone || !passes_channels_on(graph, graph.node(producer))) return {{value}};
  const Node& node = graph.node(producer);
  if (!node.op.is<Concat>()) return sources_of(graph, node.inputs[0]);
  std::vector<Source> sources;
  for (Int first = 0; const ValueId part : node.inputs) {
    for (const Source& source : sources_of(graph, part))
      sources.push_back({source.value, first + source.first_channel});
    if (sources.size() > kMostSources) return {{value}};
    first += channels_of(graph, part).fixed();
  }
  return sources;
}

bool has_other_readers(const Graph& graph, ValueId value) {
  return std::ranges::any_of(final_readers(graph, value), [&](NodeId reader) {
    return reader == kNone || !graph.node(reader).op.is_product();
  });
}

Selection Selection::of(Graph& graph, const CompileOptions& options) {
  // How the graph would run in float32 tells which tensors reach memory.
  std::set<ValueId> between_steps;
  std::set<ValueId> after_products;
  for (const BoundStep& bound : fuse(graph, options)) {
    const bool multiplies = std::ranges::any_of(bound.step.ops, &Op::is_product, &Operation::op);
    for (const Int output : bound.step.with_role(Role::kOutput)) {
      between_steps.insert(bound.values[output]);
      for (const Source& source : sources_of(graph, bound.values[output])) {
        if (multiplies) after_products.insert(source.value);
      }
    }
  }

  Selection selection{.kept = kept_products(graph, options.kept_nodes)};
  const std::vector<bool> is_singular = feeds_a_singularity(graph);
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (!node.op.is_product() || node.origin.guard != kNone || selection.kept.contains(id))
      continue;
    const Expr result(graph, node.outputs[0]);
    const Expr x = result.operand(0);
    const std::optional<FilterShape> filter = FilterShape::of(node.op, result.operand(1));
    if (!filter || !has_finite_floats(result.operand(1)) || x.is_empty() ||
        is_left_to_narrowing(graph, node, options))
      continue;
    const std::optional<Layer> layer = layer_of(result, *filter, options);
    if (!layer) continue;
    if (is_singular[result.id()]) {
      selection.singular.insert(id);
      continue;
    }
    selection.layers[id] = *layer;
    for (const Source& source : sources_of(graph, x.id())) selection.stored.insert(source.value);
  }
  for (const ValueId value : selection.layers.empty() ? std::set<ValueId>() : between_steps) {
    if (!options.target.is_beyond_l2(graph.value(value).type.bytes().typical())) continue;
    for (const Source& source : sources_of(graph, value)) {
      if (after_products.contains(source.value)) selection.stored.insert(source.value);
    }
  }
  for (const ValueIds& parts : joined_tensors(graph)) {
    if (std::ranges::any_of(parts, [&](ValueId part) { return selection.stored.contains(part); }))
      selection.stored.insert_range(parts);
  }
  const std::set<ValueId> kept = kept_tensors(graph, options.kept_nodes);
  std::erase_if(selection.stored,
                [&](ValueId value) { return is_singular[value] || kept.contains(value); });
  selection.drop_unreadable(graph, options.precision);
  return selection;
}

void Selection::drop_unreadable(const Graph& graph, Precision precision) {
  const auto can_read = [&](NodeId reader) {
    if (reader == kNone) return false;
    const OnReduced reading = graph.node(reader).op.traits().on_reduced;
    return layers.contains(reader) || reading == OnReduced::kWidens ||
           (reading == OnReduced::kAverages && precision == Precision::kInt8);
  };
  std::erase_if(stored, [&](ValueId id) {
    // A matrix is reduced as its product reads it, which leaves a residual stream exact.
    const Value& value = graph.value(id);
    const bool is_image = value.type.rank() >= 4 && !value.type.shape.back().varies() &&
                          value.type.dtype == DType::F32;
    return !is_image || value.producer == kNone ||
           graph.node(value.producer).origin.guard != kNone ||
           !std::ranges::all_of(final_readers(graph, id), can_read);
  });
  // One part in float32 makes a concat widen the others.
  for (const ValueIds& parts : joined_tensors(graph) | std::views::reverse) {
    if (std::ranges::all_of(parts, [&](ValueId part) { return stored.contains(part); })) continue;
    for (const ValueId part : parts) stored.erase(part);
  }
}

}  // namespace tfc
