#include "compiler/frontends/tensorflow/lowering/random.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

Noise uniform_noise(NodeContext& node) {
  node.ignore({"seed", "seed2"});
  const Type type{node.dtype("dtype", DType::F32), node.sizes(0)};
  check_type(type);
  return {.type = type,
          .bounds = {0, 1 - std::ldexp(1, -fraction_bits_of(type.dtype))},
          .source = node.number()};
}

bool draws_unbounded_values(std::string_view op) {
  return find_op(op) == nullptr && (op.contains("Random") || op.contains("TruncatedNormal") ||
                                    op.contains("Multinomial") || op.starts_with("Rng"));
}

std::optional<Datum> lower_on_bounds(Graph& graph, std::string_view op, Data inputs, Int place,
                                     const std::function<Data(Data)>& lower) {
  static constexpr std::array kMonotonic = {"Add",     "AddV2",        "Cast", "Floor",
                                            "Greater", "GreaterEqual", "Less", "LessEqual",
                                            "Mul",     "Sub"};
  Noise noise = std::get<Noise>(inputs[place]);
  const auto is_number = [](const Datum& input) {
    const auto* tensor = std::get_if<Expr>(&input);
    return tensor != nullptr && tensor->is_constant() && tensor->rank() == 0;
  };
  if (!std::ranges::contains(kMonotonic, op) ||
      std::ranges::count_if(inputs, is_number) + 1 != std::ssize(inputs))
    return std::nullopt;
  Expr result;
  for (double& bound : noise.bounds) {
    inputs[place] = constant(graph, {noise.type.dtype, {}}, std::span<const double>(&bound, 1));
    result = std::get<Expr>(lower(inputs)[0]);
    bound = result.doubles()[0];
  }
  // Integers wrap around.
  if (op == "Cast" ? !is_float(result.dtype()) : !is_float(noise.type.dtype)) return std::nullopt;
  if (noise.bounds[0] == noise.bounds[1]) return broadcast_to(result, noise.type.shape);
  noise.type.dtype = result.dtype();
  return noise;
}

OpFamily random_ops() {
  return {"Dropout",
          {{.ops = {"RandomUniform"},
            .note = "only where the values do not matter, as in dropout that keeps everything",
            .lower_data = [](NodeContext& node) { return Data{uniform_noise(node)}; },
            .follows_sizes = true}}};
}

}  // namespace tfc::tf
