// Quantizing ops. Each formula keeps TensorFlow's order of float operations, since a rounding error
// before a rounding to integers changes the result by a whole step.

#include <algorithm>
#include <limits>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/layers/quantization.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class RangeIn : std::uint8_t { kAttributes, kInputs };

/// Inputs 1 and 2: two scalars, or a value for each slice along `axis`.
QuantizationRange given_range(NodeContext& node, Int axis) {
  Dims shape(node.input(0).rank(), 1);
  if (axis != -1) {
    const Int dim = dimension_of(axis, std::ssize(shape));
    shape[dim] = node.input(0).shape()[dim];
    expect_fixed({shape[dim]}, "the number of its ranges");
  }
  return {.min = reshape(node.input(1), shape), .max = reshape(node.input(2), shape)};
}

Exprs lower_dequantize(NodeContext& node) {
  const std::string mode = node.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  const QuantizedLevels levels(node.input(0).dtype(),
                               node.flag("narrow_range") && mode == "SCALED");
  const auto [min, max] = given_range(node, node.integer("axis", -1));
  const Expr x = cast(node.input(0), DType::F32);
  Expr result;
  if (mode == "SCALED") {
    result =
        x * (is_signed_integer(node.input(0).dtype()) ? maximum(min / levels.low, max / levels.high)
                                                      : max / levels.high);
  } else if (const Expr step = (max - min) / levels.steps(); mode == "MIN_COMBINED") {
    result = (x - levels.low) * step + min;
  } else {
    const Expr start = select(equal(min, max), min, round_half_away(min / step) * step);
    result = (start - levels.low * step) + x * step;
  }
  return {cast(result, node.dtype("dtype", DType::F32))};
}

Exprs lower_quantize(NodeContext& node) {
  const std::string mode = node.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  const bool rounds_to_even =
      node.choice("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"}) == "HALF_TO_EVEN";
  const DType dtype = node.dtype("T");
  const QuantizedLevels levels(dtype, node.flag("narrow_range") && mode == "SCALED");
  const Int axis = node.integer("axis", -1);
  const QuantizationRange given = given_range(node, axis);
  const Expr largest =
      maximum(apply(Function::Abs, {given.min}), apply(Function::Abs, {given.max}));
  QuantizationRange range{.min = minimum(0, given.min)};
  range.max =
      maximum(0, maximum(given.max, range.min + maximum(1, largest) *
                                                    node.real("ensure_minimum_range", 0.01F)));

  const Expr x = node.input(0);
  Expr result;
  if (mode == "SCALED") {
    const QuantizationRange factors = factors_of(range, levels);
    const Expr factor = minimum(factors.min, factors.max);
    range = {.min = levels.low / factor, .max = levels.high / factor};
    const Expr scaled = range.clamp(x) * factor;
    result = rounds_to_even ? apply(Function::Round, {scaled}) : round_half_away(scaled);
  } else if (const Expr factor = levels.steps() / (range.max - range.min); mode == "MIN_COMBINED") {
    const Expr scaled = (range.clamp(x) - range.min) * factor;
    result = is_signed_integer(dtype) ? round_half_away(scaled + levels.low) : scaled + 0.5;
  } else {
    const Expr unclamped =
        round_half_away(x * factor) - (round_half_away(range.min * factor) - levels.low);
    result = minimum(maximum(unclamped, levels.low), levels.high_in_float32());
  }
  const Dims shape = range.min.count().is(1) ? Dims{} : Dims{range.min.count()};
  return {cast(result, dtype), reshape(range.min, shape), reshape(range.max, shape)};
}

/// A range, moved so that zero is exactly a level.
struct Nudged {
  QuantizationRange given;
  QuantizationRange range;
  Expr step;
  Expr factor;

  /// The range is in the attributes, or in the inputs from `first` on.
  Nudged(NodeContext& node, Int first, RangeIn place) {
    const Expr x = node.input(0);
    given = place == RangeIn::kAttributes
                ? QuantizationRange{.min = scalar_like(x, node.real("min", -6)),
                                    .max = scalar_like(x, node.real("max", 6))}
                : QuantizationRange{.min = node.input(first), .max = node.input(first + 1)};
    const QuantizedLevels levels(node.integer("num_bits", 8), false, node.flag("narrow_range"));
    step = (given.max - given.min) / levels.steps();
    factor = levels.steps() / (given.max - given.min);
    const Expr zero =
        round_half_away(minimum(maximum(levels.low - given.min / step, levels.low), levels.high));
    range = {.min = (levels.low - zero) * step, .max = (levels.high - zero) * step};
  }

  /// `value`, or `otherwise` where the range is from 0 to 0, as it is before training has set it.
  Expr unless_unset(Expr value, const Operand& otherwise) const {
    const Expr is_unset = both(equal(given.min, 0), equal(given.max, 0));
    return is_unset.scalar() == 0 ? value : select(is_unset, otherwise, value);
  }
};

Exprs lower_fake_quant(NodeContext& node, RangeIn place) {
  const Nudged nudged(node, 1, place);
  if (const auto coded =
          through_bytes(node.scope().fake_quantization(), node.input(0), nudged.range, nudged.step))
    return {*coded};
  const Expr zero = round_down(-nudged.range.min * nudged.factor + 0.5);
  const Expr shifted = nudged.range.clamp(node.input(0)) - nudged.range.min;
  return {nudged.unless_unset(round_down(shifted * nudged.factor - zero + 0.5) * nudged.step, 0)};
}

Exprs lower_fake_quant_gradient(NodeContext& node, RangeIn place) {
  const Nudged nudged(node, 2, place);
  const Expr dy = node.input(0);
  const Expr x = node.input(1);
  const auto where = [&](Expr condition) { return dy * cast(condition, dy.dtype()); };
  Exprs results = {nudged.unless_unset(
      where(both(less_equal(nudged.range.min, x), less_equal(x, nudged.range.max))), dy)};
  if (place == RangeIn::kAttributes) return results;
  const Dims& shape = nudged.given.min.shape();
  require(std::ssize(shape) <= x.rank(), "its range does not fit its input");
  for (const Expr outside : {less(x, nudged.range.min), less(nudged.range.max, x)}) {
    results.push_back(nudged.unless_unset(
        reshape(reduce(where(outside), Reduction::Sum, iota(x.rank() - std::ssize(shape))), shape),
        0));
  }
  return results;
}

Exprs lower_quantize_and_dequantize(NodeContext& node, Version version) {
  const Expr x = node.input(0);
  const bool is_first_version = version == kV1;
  const bool is_third_version = version == kV3;
  const bool is_signed = node.flag("signed_input", true);
  const QuantizedLevels levels(is_third_version ? node.known_int(3) : node.integer("num_bits", 8),
                               is_signed, node.flag("narrow_range") && is_signed);
  const Int axis = node.integer("axis", -1);
  const bool is_given = node.flag("range_given", is_third_version);
  QuantizationRange range{.min = scalar_like(x, node.real("input_min", 0)),
                          .max = scalar_like(x, node.real("input_max", 0))};
  if (!is_first_version) node.input(2);
  if (!is_given) {
    Ints others = iota(x.rank());
    if (axis != -1) std::erase(others, dimension_of(axis, x.rank()));
    range = {.min = reduce(x, Reduction::Min, others), .max = reduce(x, Reduction::Max, others)};
  } else if (!is_first_version) {
    range = given_range(node, axis);
  }
  // The end that needs the smaller factor decides, and the other end moves out to its level.
  const QuantizationRange factors = factors_of(range, levels);
  const Expr min_decides = less(factors.min, factors.max);
  const Expr step = select(min_decides, range.min / levels.low, range.max / levels.high);
  range = {.min = select(min_decides, range.min, levels.low * step),
           .max = select(min_decides, levels.high * step, range.max)};
  const bool rounds_to_even =
      node.choice("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == "HALF_TO_EVEN";
  if (const auto coded = through_bytes(node.scope().fake_quantization(), x, range, step))
    return {*coded};
  const Expr scaled =
      (is_given ? range.clamp(x) : x) * select(min_decides, factors.min, factors.max);
  if (rounds_to_even) return {apply(Function::Round, {scaled}) * step};
  const Expr below = round_down(scaled);
  return {select(less(scaled - below, 0.5), below, below + 1) * step};
}

}  // namespace

OpFamily quantization_ops() {
  std::vector<OpRow> rows = {
      {{"Dequantize"}, lower_dequantize},
      {{"QuantizeV2"},
       lower_quantize,
       {.outputs = "output output_min output_max",
        .note = "quantized tensors are plain integers at a plan's inputs and outputs"}},
      {{"FakeQuantWithMinMaxArgs"}, with(lower_fake_quant, RangeIn::kAttributes)},
      {{"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
       with(lower_fake_quant, RangeIn::kInputs)},
      {{"FakeQuantWithMinMaxArgsGradient"}, with(lower_fake_quant_gradient, RangeIn::kAttributes)},
      {{"FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannelGradient"},
       with(lower_fake_quant_gradient, RangeIn::kInputs),
       {.outputs = "backprops_wrt_input backprop_wrt_min backprop_wrt_max"}},
      {{"QuantizeAndDequantize"}, with(lower_quantize_and_dequantize, kV1)},
      {{"QuantizeAndDequantizeV2"}, with(lower_quantize_and_dequantize, kV2)},
      {{"QuantizeAndDequantizeV3"}, with(lower_quantize_and_dequantize, kV3)},
      {{"QuantizeAndDequantizeV4"}, with(lower_quantize_and_dequantize, kV4)},
  };
  return {.title = "Quantization", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
