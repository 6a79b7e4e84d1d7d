#include "compiler/precision/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/precision/finite_checks.hpp"

namespace tfc {
namespace {

/// A zero point that has been through float32 scales is whole only so nearly.
constexpr double kNearlyWhole = 1e-3;

Reals reciprocals_of(Reals values) {
  for (double& value : values) value = 1 / value;
  return values;
}

Quantized quantized_unchecked(Expr value, const Quantization& quantization) {
  const Affine scaled{.base = value,
                      .scales = reciprocals_of(quantization.scales),
                      .offsets = quantization.zero_points};
  return {.codes = apply(Function::Quantize, {scaled.value()}), .quantization = quantization};
}

}  // namespace

bool Quantization::has_whole_zero_points() const {
  return std::ranges::all_of(
      zero_points, [](double zero_point) { return zero_point == std::round(zero_point); });
}

bool Quantization::is_uniform() const {
  return std::ranges::count(scales, scales[0]) == std::ssize(scales) &&
         std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
}

std::optional<Quantized> Quantized::of(Expr value) {
  if (value.dtype() != DType::F32 || value.rank() == 0 || value.is_empty()) return std::nullopt;
  const Affine affine = Affine::of(value);
  if (!affine.base.is(Function::Cast) || affine.base.operand(0).dtype() != DType::U8 ||
      !affine.keeps_order())
    return std::nullopt;
  Quantized quantized{.codes = affine.base.operand(0),
                      .quantization = Quantization{.scales = affine.scales}};
  for (const auto [scale, offset] : std::views::zip(affine.scales, affine.offsets)) {
    const double zero_point = -offset / scale;
    const double whole = std::round(zero_point);
    if (std::isnan(whole) || whole < 0 || whole > kLastCode) return std::nullopt;
    quantized.quantization.zero_points.push_back(
        std::abs(zero_point - whole) < kNearlyWhole ? whole : zero_point);
  }
  return quantized;
}

Quantized Quantized::from(Expr value, const Quantization& quantization) {
  return quantized_unchecked(checked_finite(value), quantization);
}

Quantized Quantized::by_rows(Expr value, const Reals& scales) {
  constexpr double kZeroPoint = 128;
  constexpr double kLeastDivisor = 1e-22;
  const Expr inverse_scales = channel_constant(value.graph(), reciprocals_of(scales));
  const Expr reach =
      reduce(apply(Function::Abs, {value}) * inverse_scales, Reduction::Max, {value.rank() - 1});
  // A row's reach is finite only if all of the row is.
  const Expr factors = checked_finite(reach) * (1 / (kZeroPoint - 1));
  // A row of zeros keeps its factor of 0, which makes its results exact.
  Quantized quantized =
      quantized_unchecked(value * (1 / maximum(factors, kLeastDivisor)),
                          {.scales = scales, .zero_points = Reals(scales.size(), kZeroPoint)});
  quantized.row_factors = factors;
  return quantized;
}

Expr Quantized::dequantized(Expr numbers) const {
  Affine affine{.base = numbers, .scales = quantization.scales};
  for (const auto [scale, zero_point] :
       std::views::zip(quantization.scales, quantization.zero_points))
    affine.offsets.push_back(-zero_point * scale);
  return affine.value();
}

}  // namespace tfc
