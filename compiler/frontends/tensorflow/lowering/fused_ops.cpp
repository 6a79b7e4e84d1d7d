#include "compiler/frontends/tensorflow/lowering/fused_ops.hpp"

#include "compiler/build/layers/normalization.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"

namespace tfc::tf {

Expr apply_fused_ops(NodeContext& node, Expr x, const std::function<Expr(Expr)>& to_channels_last) {
  static const std::map<std::string_view, Function> kActivations = {
      {"Relu", Function::Relu},
      {"Relu6", Function::Relu6},
      {"Elu", Function::Elu},
      {"Tanh", Function::Tanh},
      {"Sigmoid", Function::Sigmoid},
      {"Softplus", Function::Softplus},
      {"GeluExact", Function::Gelu},
      {"GeluApproximate", Function::GeluTanh},
      {"_FusedHardSwish", Function::HardSwish},
      {"_MklSwish", Function::Swish}};
  const float epsilon = node.real("epsilon", 0.0001F);
  const float alpha = node.real("leakyrelu_alpha", 0.2F);
  Int next = 2;
  for (const std::string& op : node.attribute("fused_ops").strings) {
    if (const auto found = kActivations.find(op); found != kActivations.end()) {
      x = apply(found->second, {x});
    } else if (op == "LeakyRelu") {
      x = apply({.function = Function::LeakyRelu, .alpha = alpha}, {x});
    } else if (op == "BiasAdd") {
      x = x + per_channel(reshape(node.input(next), {node.input(next).count()}), x);
      ++next;
    } else if (op == "Add" || op == "Mul") {
      x = binary(op == "Add" ? Function::Add : Function::Mul, x,
                 to_channels_last(with_rank(node.input(next++), x.rank())));
    } else if (op == "FusedBatchNorm") {
      const auto argument = [&](Int index) { return per_channel(node.input(next + index), x); };
      x = normalize_batch(x, argument(0), argument(1), argument(2), argument(3), epsilon);
      next += 4;
    } else {
      fail("fused op '{}' is not supported; compile the graph as it was before Grappler's remapper",
           op);
    }
  }
  return x;
}

}  // namespace tfc::tf
