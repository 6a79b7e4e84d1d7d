#include "compiler/precision/layer_cost.hpp"

#include "compiler/fusion/bound_step.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

Op with_sums(const Op& product, Sums sums, Int sum_bits, Vector<std::uint8_t> padding) {
  if (const auto* op = product.as<Convolution>()) {
    return Convolution{
        .window = op->window, .sums = sums, .padding = std::move(padding), .sum_bits = sum_bits};
  }
  if (const auto* op = product.as<ConvolutionInputGradient>())
    return ConvolutionInputGradient{.window = op->window, .sums = sums};
  return MatMul{.sums = sums};
}

bool will_be_signed(const Op& product, DType x, DType weights, const Isa& isa) {
  // The cells of a transposed convolution have unlike taps, and so would have unlike offsets.
  return isa.wants_signed_bytes() && product.sums() != Sums::Alike && x == DType::U8 &&
         weights == DType::I8 && !product.is<ConvolutionInputGradient>();
}

double layer_cost(const Op& product, const SymbolicType& x, const SymbolicType& weights,
                  const CompileOptions& options) {
  if (will_be_signed(product, x.dtype, weights.dtype, options.target.isa))
    return layer_cost(with_sums(product, Sums::Wide), {DType::I8, x.shape}, weights, options);
  Graph graph;
  const auto input = [&](const SymbolicType& type) {
    return Expr(graph, graph.add_input({}, type));
  };
  const Expr image = input(x);
  const Expr sums = make(product, {image, input(weights)});
  Dims channels(sums.rank(), 1);
  channels.back() = sums.shape().back();
  const auto per_channel = [&] { return input({DType::F32, channels}); };
  const bool is_quantized = is_integer(x.dtype);
  const Expr biased =
      (is_quantized ? cast(sums, DType::F32) * per_channel() : sums) + per_channel();
  graph.add_output({}, (is_quantized ? apply(Function::Quantize, {biased})
                                     : cast(apply(Function::Relu, {biased}), x.dtype))
                           .id());

  SymbolicStep step = BoundStep(graph, graph.ordered_nodes()).step;
  step.allows_winograd = options.allows_winograd;
  for (const Int tensor : step.with_role(Role::kInput)) {
    if (tensor != step.ops[0].inputs[0]) step.tensors[tensor].role = Role::kConstant;
  }
  return allowed_choices(step, options).front().offer.cost;
}

double reduced_share_of_work(const Graph& graph) {
  const auto typical = [](Dim size) { return static_cast<double>(size.typical()); };
  double all = 0;
  double reduced = 0;
  // A loop's body counts once.
  for (std::vector pending = {&graph}; !pending.empty();) {
    const Graph& next = *pending.back();
    pending.pop_back();
    for (const NodeId id : next.ordered_nodes()) {
      const Node& node = next.node(id);
      if (node.body) pending.push_back(node.body.get());
      if (!node.op.is_product()) continue;
      // Each element of the result, or of a transposed convolution's input, meets a column of
      // weights.
      const SymbolicType& weights = next.value(node.inputs[1]).type;
      const std::span shape = weights.shape;
      const Dim depth =
          node.op.is<MatMul>() ? shape[shape.size() - 2] : product(shape.first(shape.size() - 2));
      const ValueId cells =
          node.op.is<ConvolutionInputGradient>() ? node.inputs[0] : node.outputs[0];
      const double work = typical(next.value(cells).type.count()) * typical(depth);
      all += work;
      if (node.op.sums() != Sums::Alike) reduced += work;
    }
  }
  return all > 0 ? reduced / all : 0;
}

}  // namespace tfc
