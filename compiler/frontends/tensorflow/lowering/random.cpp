#include "compiler/frontends/tensorflow/lowering/random.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

Noise uniform_noise(NodeContext& node) {
  const SymbolicType type{node.dtype("dtype", DType::F32), node.sizes(0)};
  check_type(type);
  return {.type = type,
          .bounds = {0, 1 - std::ldexp(1, -fraction_bits_of(type.dtype))},
          .source = node.number()};
}

std::optional<Datum> lower_on_bounds(Graph& graph, const NodeDef& node, Data inputs, Int place,
                                     const std::function<Data(Data)>& lower) {
  Noise noise = std::get<Noise>(inputs[place]);
  const auto is_number = [](const Datum& input) {
    const auto* tensor = std::get_if<Expr>(&input);
    return tensor != nullptr && tensor->is_constant() && tensor->rank() == 0;
  };
  if (!has_role(node, kMonotonic) ||
      std::ranges::count_if(inputs, is_number) + 1 != std::ssize(inputs))
    return std::nullopt;
  Expr result;
  for (double& bound : noise.bounds) {
    inputs[place] = constant(graph, {noise.type.dtype, {}}, std::span<const double>(&bound, 1));
    result = std::get<Expr>(lower(inputs)[0]);
    bound = result.doubles()[0];
  }
  // Integers wrap around.
  if (has_role(node, kConverts) ? !is_float(result.dtype()) : !is_float(noise.type.dtype))
    return std::nullopt;
  if (noise.bounds[0] == noise.bounds[1]) return broadcast_to(result, noise.type.shape);
  noise.type.dtype = result.dtype();
  return noise;
}

OpFamily random_ops() {
  std::vector<OpRow> rows = {
      {{"RandomUniform"},
       [](NodeContext& node) { return Data{uniform_noise(node)}; },
       {.ignored = "seed seed2",
        .note = "only where the values do not matter, as in dropout that keeps everything"}},
  };
  return {.title = "Dropout", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
