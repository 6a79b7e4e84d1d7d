#include "compiler/build/layers/quantization.hpp"

#include <limits>

namespace tfc {

std::optional<Expr> through_bytes(FakeQuantization& all, Expr x, const QuantizationRange& range,
                                  Expr scale) {
  constexpr double kLastCode = 255;
  const bool is_fixed = scale.is_constant() && range.min.is_constant() && range.max.is_constant();
  if (x.is_constant() || x.dtype() != DType::F32 || !is_fixed || scale.count().is(0))
    return std::nullopt;
  const Expr zero_point = apply(Function::Round, {-range.min / scale});
  const Expr last = apply(Function::Round, {range.max / scale}) + zero_point;
  const auto is_code = [](double code) { return code >= 0 && code <= kLastCode; };
  const auto is_scale = [](double size) {
    return size > 0 && std::isnormal(static_cast<float>(1 / size));
  };
  if (!std::ranges::all_of(scale.doubles(), is_scale) ||
      !std::ranges::all_of(zero_point.doubles(), is_code) ||
      !std::ranges::all_of(last.doubles(), is_code))
    return std::nullopt;
  ++all.tensors;
  if (!all.makes_bytes) return std::nullopt;
  Expr numbers = x * (1 / scale) + zero_point;
  if (std::ranges::min(last.doubles()) < kLastCode) numbers = minimum(numbers, last);
  return (cast(apply(Function::Quantize, {numbers}), DType::F32) - zero_point) * scale;
}

QuantizationRange factors_of(const QuantizationRange& range, const QuantizedLevels& levels) {
  const auto factor = [](Expr end, double level) {
    return select(less(0, level * end), level / end, std::numeric_limits<float>::max());
  };
  return {.min = factor(range.min, levels.low), .max = factor(range.max, levels.high)};
}

}  // namespace tfc
