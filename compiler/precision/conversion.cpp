#include "compiler/precision/conversion.hpp"

#include <ranges>

#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/precision/reduced_ops.hpp"

namespace tfc {
namespace {

class Converter {
 public:
  Converter(const Graph& original, const Selection& selection, const Calibrations& calibrations,
            const CompileOptions& options)
      : original_(&original),
        selection_(&selection),
        calibrations_(&calibrations),
        options_(&options),
        graph_(original.new_sibling()) {
    for (const auto& [name, value, initial] : original.inputs())
      copies_[value] = {graph_, graph_.add_input(name, original.value(value).type, initial)};
  }

  void add_switches() {
    const Int count = std::ssize(selection_->layers) + std::ssize(selection_->stored);
    switches_ = Expr(graph_, graph_.add_input("switches", {DType::Bool, {count}}));
  }

  Conversion run() {
    for (const NodeId id : original_->ordered_nodes()) {
      const Node& node = original_->node(id);
      Origin origin = node.origin;
      if (origin.guard != kNone) origin.guard = copy_of(origin.guard).id();
      graph_.set_origin(origin);
      Exprs operands;
      for (const ValueId input : node.inputs) operands.push_back(copy_of(input));
      for (const auto [output, result] : std::views::zip(node.outputs, results_of(id, operands)))
        copies_[output] = selection_->stored.contains(output) ? stored(output, result) : result;
    }
    for (const auto& [name, value, initial] : original_->outputs())
      graph_.add_output(name, copy_of(value).id(), initial);
    graph_.set_origin({});
    graph_.remove_unread({});
    if (is_int8()) fold_scales(graph_);
    return {.graph = std::move(graph_), .exact_layers = std::move(exact_layers_)};
  }

 private:
  bool is_int8() const { return options_->precision == Precision::kInt8; }

  Expr copy_of(ValueId id) {
    const Value& value = original_->value(id);
    const auto [found, is_new] = copies_.try_emplace(id);
    if (is_new) found->second = {graph_, graph_.add_constant(value.type.fixed(), value.constant)};
    return found->second;
  }

  Exprs results_of(NodeId id, const Exprs& operands) {
    const Node& node = original_->node(id);
    if (node.body) return loop_of(node, operands);
    if (const std::optional<Expr> reduced = reduced_result(id, operands)) return {*reduced};
    return add_op(node.op, operands);
  }

  Exprs loop_of(const Node& node, const Exprs& operands) {
    const ValueIds ids(std::from_range, operands | std::views::transform(&Expr::id));
    Exprs results;
    for (const ValueId result : graph_.add_loop(*node.body, ids))
      results.emplace_back(graph_, result);
    return results;
  }

  std::optional<Expr> reduced_result(NodeId id, const Exprs& operands) {
    const Node& node = original_->node(id);
    if (operands[0].dtype() != DType::F32) return std::nullopt;
    if (!node.op.is_product()) {
      const bool passes_on = passes_channels_on(*original_, node);
      return moved_or_averaged(node.op, operands, passes_on);
    }
    const std::optional<FilterShape> filter = FilterShape::of(node.op, operands[1]);
    if (!filter || selection_->kept.contains(id)) return std::nullopt;
    FloatProduct product{.op = node.op, .filter = *filter, .weights = operands[1]};
    if (operands.size() > 2) product.mask = operands[2];
    const std::optional<Quantized> quantized =
        is_int8() ? Quantized::of(operands[0]) : std::nullopt;
    // Only the model's own codes can have been trained with the weights.
    if (quantized &&
        !selection_->stored.contains(sources_of(*original_, node.inputs[0])[0].value)) {
      if (const auto exact = exact_integer_layer(product, *quantized, *options_)) {
        exact_layers_.insert(id);
        return exact;
      }
    }
    const auto layer = selection_->layers.find(id);
    if (layer == selection_->layers.end()) return std::nullopt;
    return switched(std::distance(selection_->layers.begin(), layer), make(node.op, operands), [&] {
      return reduced_layer(product, node.inputs[0], quantized, layer->second);
    });
  }

  std::optional<Expr> reduced_layer(const FloatProduct& product, ValueId input,
                                    std::optional<Quantized> quantized, const Layer& layer) {
    const Expr x = copy_of(input);
    if (!is_int8()) {
      Exprs operands = {as_bfloat16(x), as_bfloat16(product.weights)};
      if (product.mask) operands.push_back(*product.mask);
      return make(with_sums(product.op, Sums::Wide), operands);
    }
    const Calibration& calibration = calibrations_->at(input);
    if (!quantized) {
      quantized = calibration.prefers_rows && product.op.is<MatMul>()
                      ? Quantized::by_rows(x, calibration.quantization.scales)
                      : Quantized::from(x, calibration.quantization);
    }
    return rounded_integer_layer(product, *quantized, calibration.means, layer.needs_small_pairs,
                                 *options_);
  }

  Expr stored(ValueId id, Expr value) {
    if (Quantized::of(value)) return value;
    const Int place = std::distance(selection_->stored.begin(), selection_->stored.find(id));
    return switched(std::ssize(selection_->layers) + place, value, [&] {
      return is_int8() ? Quantized::from(value, calibrations_->at(id).quantization).dequantized()
                       : cast(as_bfloat16(value), DType::F32);
    });
  }

  /// What `reduce` makes in place of `plain`, if there are no switches or this one is on.
  Expr switched(Int number, Expr plain, const std::function<std::optional<Expr>()>& reduce) {
    if (!switches_) return reduce().value_or(plain);
    const Origin origin = graph_.origin();
    const Expr is_on = reshape(slice_along(*switches_, 0, number, 1), {});
    graph_.set_origin({.guard = is_on.id(), .sources = origin.sources});
    const Expr reduced = reduce().value_or(plain);
    graph_.set_origin(origin);
    return select(is_on, reduced, plain);
  }

  const Graph* original_;
  const Selection* selection_;
  const Calibrations* calibrations_;
  const CompileOptions* options_;
  Graph graph_;
  std::map<ValueId, Expr> copies_;
  std::optional<Expr> switches_;
  std::set<NodeId> exact_layers_;
};

}  // namespace

Conversion converted(const Graph& graph, const Selection& selection,
                     const Calibrations& calibrations, const CompileOptions& options) {
  return Converter(graph, selection, calibrations, options).run();
}

Graph switchable(const Graph& graph, const Selection& selection, const Calibrations& calibrations,
                 const CompileOptions& options) {
  Converter converter(graph, selection, calibrations, options);
  converter.add_switches();
  return converter.run().graph;
}

}  // namespace tfc
