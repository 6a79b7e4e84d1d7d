#include "compiler/precision/filter.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

std::vector<float> scaled_by_input(const FilterShape& shape, std::span<const float> weights,
                                   const Reals& input_scales) {
  std::vector<float> scaled(weights.size());
  shape.for_each([&](Int index, Int input, Int /*output*/) {
    scaled[index] = static_cast<float>(weights[index] * input_scales[input]);
  });
  return scaled;
}

QuantizedWeights quantized(const FilterShape& shape, std::span<const float> weights, Reals scales) {
  std::ranges::replace(scales, 0, 1);
  QuantizedWeights result{.codes = WeightCodes(weights.size()), .scales = std::move(scales)};
  shape.for_each([&](Int index, Int /*input*/, Int output) {
    const double code = weights[index] / result.scales[output];
    result.codes[index] = static_cast<std::int16_t>(code + std::copysign(0.5, code));
  });
  return result;
}

}  // namespace

std::optional<double> grid_scale(std::span<const float> weights, Int least, Int most) {
  // Of a scale. It allows for the rounding of a few products in float32.
  constexpr double kSlack = 3e-4;
  const auto [lowest, highest] = std::ranges::minmax(weights);
  const double largest = std::max(-lowest, highest);
  if (largest == 0) return 0;
  for (Int levels = 1; levels <= std::max(-least, most); ++levels) {
    const double scale = largest / static_cast<double>(levels);
    const auto is_on_grid = [&](double weight) {
      return std::abs(weight / scale - std::round(weight / scale)) < kSlack;
    };
    if (std::ranges::all_of(weights, is_on_grid))
      return std::lround(highest / scale) <= most ? std::optional(scale) : std::nullopt;
  }
  return std::nullopt;
}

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

std::optional<QuantizedWeights> weights_on_grid(const FilterShape& shape,
                                                std::span<const float> weights,
                                                const Reals& input_scales) {
  // Of a uint8 less its zero point.
  constexpr Int kMostLevels = 255;
  const std::vector<float> scaled = scaled_by_input(shape, weights, input_scales);
  const Int per_output = shape.taps * shape.inputs;
  std::vector<float> by_output(scaled.size());
  Ints filled(shape.all_outputs());
  shape.for_each([&](Int index, Int /*input*/, Int output) {
    by_output[output * per_output + filled[output]++] = scaled[index];
  });
  Reals scales;
  for (Int output = 0; output < shape.all_outputs(); ++output) {
    const auto scale = grid_scale(std::span(by_output).subspan(output * per_output, per_output),
                                  -kMostLevels, kMostLevels);
    if (!scale) return std::nullopt;
    scales.push_back(*scale);
  }
  return quantized(shape, scaled, std::move(scales));
}

QuantizedWeights rounded_weights(const FilterShape& shape, std::span<const float> weights,
                                 const Reals& input_scales, bool needs_small_pairs) {
  // Rounding two weights adds at most 1 to their sum.
  constexpr double kLargestCode = 127;
  const std::vector<float> scaled = scaled_by_input(shape, weights, input_scales);
  Reals scales(shape.all_outputs());
  const auto make_room = [&](double weight, Int output) {
    scales[output] = std::max(scales[output], std::abs(weight) * (1 / kLargestCode));
  };
  shape.for_each([&](Int index, Int /*input*/, Int output) { make_room(scaled[index], output); });
  if (needs_small_pairs) {
    shape.for_each_pair([&](Int first, Int second, Int output) {
      make_room(double{scaled[first]} + scaled[second], output);
    });
  }
  return quantized(shape, scaled, std::move(scales));
}

}  // namespace tfc
