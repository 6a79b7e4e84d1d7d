#include "compiler/frontends/tensorflow/lowering/quantized.hpp"

#include "compiler/build/formulas/arithmetic.hpp"

namespace tfc::tf {
namespace {

Expr width_in_float64(const QuantizationRange& range) {
  return cast(range.max - range.min, DType::F64);
}

/// The range's width plus one step. Zero lies at a tie, so the order of operations matters.
Expr width_of_all_codes(const QuantizationRange& range, const QuantizedLevels& levels) {
  return width_in_float64(range) * ((levels.steps() + 1) / levels.steps());
}

}  // namespace

Expr range_end(NodeContext& node, Int index) {
  const Expr end = node.input(index);
  require(end.dtype() == DType::F32 && end.count().is(1),
          "input {} is an end of a range, and must be one float32", index);
  return reshape(end, {});
}

Quantized Quantized::input(NodeContext& node, Int index, Int first_end) {
  const Expr codes = node.input(index);
  require(is_integer(codes.dtype()) && size_of(codes.dtype()) <= 4, "input {} is {}, not quantized",
          index, name_of(codes.dtype()));
  return {.codes = codes,
          .range = {.min = range_end(node, first_end), .max = range_end(node, first_end + 1)}};
}

Expr Quantized::values() const {
  const Expr step = (range.max - range.min) / levels().steps();
  const Expr start =
      select(equal(range.min, range.max), range.min, round_half_away(range.min / step) * step);
  return (start - levels().low * step) + cast(codes, DType::F32) * step;
}

Expr Quantized::value_of(Expr code) const {
  const Expr step = width_of_all_codes(range, levels()) / (levels().steps() + 1);
  const Expr short_step = cast(step, DType::F32);
  const Expr start = cast(round_half_away(range.min / short_step) * short_step, DType::F64);
  const Expr value = start + (cast(code, DType::F64) - levels().low) * step;
  return select(equal(range.min, range.max), range.min, cast(value, DType::F32));
}

Expr codes_of(Expr values, const QuantizationRange& range, const QuantizedLevels& levels) {
  const Expr factor = select(equal(range.min, range.max), 0,
                             cast(levels.steps() / width_in_float64(range), DType::F32));
  const Expr codes =
      round_half_away(values * factor) - (round_half_away(range.min * factor) - levels.low);
  return clamped(codes, levels.low, levels.high_in_float32());
}

Expr unclamped_code_of(Expr value, const QuantizationRange& range, const QuantizedLevels& levels) {
  const Expr factor = (levels.steps() + 1) / width_of_all_codes(range, levels);
  const auto scaled = [&](Expr x) { return round_half_away(cast(x, DType::F64) * factor); };
  return select(equal(range.min, range.max), 0, scaled(value) - scaled(range.min)) + levels.low;
}

Expr zero_code_of(const Quantized& x) {
  return unclamped_code_of(scalar_like(x.range.min, 0), x.range, x.levels());
}

QuantizationRange range_of_product(const Quantized& a, const Quantized& b) {
  const auto step = [](const Quantized& x) {
    return (x.range.max - x.range.min) / x.levels().steps();
  };
  const QuantizedLevels sums(DType::I32, false);
  const Expr both_steps = step(a) * step(b);
  return {.min = both_steps * sums.low, .max = both_steps * sums.high};
}

void expect_result_dtype(NodeContext& node, std::string_view attribute, DType dtype) {
  require(node.dtype(attribute, dtype) == dtype, "TensorFlow has this op only with {} codes for {}",
          name_of(dtype), attribute);
}

}  // namespace tfc::tf
