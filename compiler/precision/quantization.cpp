#include "compiler/precision/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/precision/finite_checks.hpp"

namespace tfc {
namespace {

/// A zero that has been through float32 scales is whole only so nearly.
constexpr double kNearlyWhole = 1e-3;

Reals reciprocals_of(Reals values) {
  for (double& value : values) value = 1 / value;
  return values;
}

Coded quantized_unchecked(Expr value, const Coding& coding) {
  const Affine scaled{
      .base = value, .scales = reciprocals_of(coding.steps), .offsets = coding.zeros};
  return {.codes = apply(Function::Quantize, {scaled.value()}), .coding = coding};
}

}  // namespace

bool Coding::has_whole_zeros() const {
  return std::ranges::all_of(zeros, [](double zero) { return zero == std::round(zero); });
}

bool Coding::is_uniform() const {
  return std::ranges::count(steps, steps[0]) == std::ssize(steps) &&
         std::ranges::count(zeros, zeros[0]) == std::ssize(zeros);
}

std::optional<Coded> Coded::of(Expr value) {
  if (value.dtype() != DType::F32 || value.rank() == 0 || value.is_empty()) return std::nullopt;
  const Affine affine = Affine::of(value);
  if (!affine.base.is(Function::Cast) || affine.base.operand(0).dtype() != DType::U8 ||
      !affine.keeps_order())
    return std::nullopt;
  Coded coded{.codes = affine.base.operand(0), .coding = Coding{.steps = affine.scales}};
  for (const auto [scale, offset] : std::views::zip(affine.scales, affine.offsets)) {
    const double zero = -offset / scale;
    const double whole = std::round(zero);
    if (std::isnan(whole) || whole < 0 || whole > kLastCode) return std::nullopt;
    coded.coding.zeros.push_back(std::abs(zero - whole) < kNearlyWhole ? whole : zero);
  }
  return coded;
}

Coded Coded::from(Expr value, const Coding& coding) {
  return quantized_unchecked(checked_finite(value), coding);
}

Coded Coded::by_rows(Expr value, const Reals& steps) {
  constexpr double kZero = 128;
  constexpr double kLeastDivisor = 1e-22;
  const Expr scales = channel_constant(value.graph(), reciprocals_of(steps));
  const Expr reach =
      reduce(apply(Function::Abs, {value}) * scales, Reduction::Max, {value.rank() - 1});
  // A row's reach is finite only if all of the row is.
  const Expr factors = checked_finite(reach) * (1 / (kZero - 1));
  // A row of zeros keeps its factor of 0, which makes its results exact.
  Coded coded = quantized_unchecked(value * (1 / maximum(factors, kLeastDivisor)),
                                    {.steps = steps, .zeros = Reals(steps.size(), kZero)});
  coded.row_factors = factors;
  return coded;
}

Expr Coded::decoded(Expr numbers) const {
  Affine affine{.base = numbers, .scales = coding.steps};
  for (const auto [step, zero] : std::views::zip(coding.steps, coding.zeros))
    affine.offsets.push_back(-zero * step);
  return affine.value();
}

}  // namespace tfc
