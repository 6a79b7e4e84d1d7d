#include "compiler/precision/filter.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

std::vector<float> scaled_by_input(const FilterShape& shape, std::span<const float> weights,
                                   const Reals& input_steps) {
  std::vector<float> scaled(weights.size());
  shape.for_each([&](Int index, Int input, Int /*output*/) {
    scaled[index] = static_cast<float>(weights[index] * input_steps[input]);
  });
  return scaled;
}

CodedWeights coded(const FilterShape& shape, std::span<const float> weights, Reals steps) {
  std::ranges::replace(steps, 0, 1);
  CodedWeights result{.codes = WeightCodes(weights.size()), .steps = std::move(steps)};
  shape.for_each([&](Int index, Int /*input*/, Int output) {
    const double code = weights[index] / result.steps[output];
    result.codes[index] = static_cast<std::int16_t>(code + std::copysign(0.5, code));
  });
  return result;
}

/// The largest step of which all are multiples, and none more than 255 times.
std::optional<double> grid_step(std::span<const float> weights) {
  // Of a step. It allows for the rounding of a few products in float32.
  constexpr double kSlack = 3e-4;
  constexpr Int kMostSteps = 255;
  const double largest =
      std::abs(std::ranges::max(weights, {}, [](float w) { return std::abs(w); }));
  if (largest == 0) return 0;
  for (Int steps = 1; steps <= kMostSteps; ++steps) {
    const double step = largest / static_cast<double>(steps);
    const auto is_on_grid = [&](double weight) {
      return std::abs(weight / step - std::round(weight / step)) < kSlack;
    };
    if (std::ranges::all_of(weights, is_on_grid)) return step;
  }
  return std::nullopt;
}

}  // namespace

std::optional<FilterShape> FilterShape::of(const Op& product, Expr weights) {
  if (!product.is_product() || !weights.is_constant() || weights.is_empty()) return std::nullopt;
  const Type type = weights.type().fixed();
  const auto last = type.shape.end();
  if (product.is<MatMul>()) {
    if (type.count() != last[-2] * last[-1]) return std::nullopt;
    return FilterShape{.inputs = last[-2], .outputs = last[-1]};
  }
  const bool is_transposed = product.is<ConvolutionInputGradient>();
  return FilterShape{.taps = type.count() / (last[-3] * last[-2] * last[-1]),
                     .inputs = last[is_transposed ? -1 : -3],
                     .groups = last[-2],
                     .outputs = last[is_transposed ? -3 : -1],
                     .is_transposed = is_transposed};
}

std::optional<CodedWeights> weights_on_grid(const FilterShape& shape,
                                            std::span<const float> weights,
                                            const Reals& input_steps) {
  const std::vector<float> scaled = scaled_by_input(shape, weights, input_steps);
  const Int per_output = shape.taps * shape.inputs;
  std::vector<float> by_output(scaled.size());
  Ints filled(shape.all_outputs());
  shape.for_each([&](Int index, Int /*input*/, Int output) {
    by_output[output * per_output + filled[output]++] = scaled[index];
  });
  Reals steps;
  for (Int output = 0; output < shape.all_outputs(); ++output) {
    const auto step = grid_step(std::span(by_output).subspan(output * per_output, per_output));
    if (!step) return std::nullopt;
    steps.push_back(*step);
  }
  return coded(shape, scaled, std::move(steps));
}

CodedWeights rounded_weights(const FilterShape& shape, std::span<const float> weights,
                             const Reals& input_steps, bool needs_small_pairs) {
  // Rounding two weights adds at most 1 to their sum.
  constexpr double kLargestCode = 127;
  const std::vector<float> scaled = scaled_by_input(shape, weights, input_steps);
  Reals steps(shape.all_outputs());
  const auto make_room = [&](double weight, Int output) {
    steps[output] = std::max(steps[output], std::abs(weight) * (1 / kLargestCode));
  };
  shape.for_each([&](Int index, Int /*input*/, Int output) { make_room(scaled[index], output); });
  if (needs_small_pairs) {
    shape.for_each_pair([&](Int first, Int second, Int output) {
      make_room(double{scaled[first]} + scaled[second], output);
    });
  }
  return coded(shape, scaled, std::move(steps));
}

}  // namespace tfc
