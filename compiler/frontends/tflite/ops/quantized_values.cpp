#include "compiler/frontends/tflite/ops/quantized_values.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/layers/quantization.hpp"
#include "compiler/frontends/tflite/file/constants.hpp"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

/// Scales and zero points in float32, which broadcast against their tensor.
struct Grid {
  Expr scales;
  Expr zero_points;

  /// `x` has the tensor's shape, and its integers have gained `shift`.
  Grid(Expr x, const Quantization& quantization, Int shift) {
    require(quantization.block == 0, "only a constant can be quantized in blocks");
    Shape shape;
    if (!quantization.is_per_tensor()) {
      require(quantization.axis < x.rank() &&
                  x.shape()[quantization.axis].is(std::ssize(quantization.scales)),
              "the scales of a tensor do not fit its shape, {}", to_string(x.shape()));
      shape.assign(x.rank() - quantization.axis, 1);
      shape[0] = std::ssize(quantization.scales);
    }
    scales = constant(x.graph(), {DType::F32, shape},
                      std::vector<double>(std::from_range, quantization.scales));
    Ints shifted = quantization.zero_points;
    for (Int& zero_point : shifted) zero_point += shift;
    zero_points = constant(x.graph(), {DType::F32, shape}, shifted);
  }
};

Int shift_for(DType dtype) { return dtype == DType::I8 ? kCodeOfZero : 0; }

/// In one pass, since weights are large.
Expr dequantized_constant(Expr x, const Quantization& quantization) {
  const Type type = x.type().fixed();
  const Int groups = std::ssize(quantization.scales);
  const bool is_by_axis = quantization.block == 0 && groups > 1;
  require(is_by_axis ? quantization.axis < type.rank() && type.shape[quantization.axis] == groups
                     : quantization.block == 0 || type.count() == groups * quantization.block,
          "the scales of a constant do not fit its shape, {}", to_string(type.shape));
  const Int run = is_by_axis ? product(std::span(type.shape).subspan(quantization.axis + 1))
                             : type.count() / groups;
  const std::vector<float> integers = numbers_in({.type = type, .data = x.value().constant});
  const auto reals = std::make_shared<Buffer>(type.count() * Int{sizeof(float)});
  for (Int first = 0; first < type.count(); first += run) {
    const Int group = first / run % groups;
    const auto zero_point = static_cast<float>(quantization.zero_points[group]);
    for (Int index = first; index < first + run; ++index)
      reals->as<float>()[index] = (integers[index] - zero_point) * quantization.scales[group];
  }
  x.graph().count_stored(reals->size());
  return {x.graph(), x.graph().add_constant({DType::F32, type.shape}, reals)};
}

}  // namespace

Expr codes_of(Expr x) {
  if (x.dtype() != DType::I8) return x;
  if (x.is(Function::Cast) && x.operand(0).is(Function::Sub) &&
      x.operand(0).dtype() == DType::F32 && x.operand(0).operand(1).scalar() == kCodeOfZero) {
    const Expr widened = x.operand(0).operand(0);
    if (widened.is(Function::Cast) && widened.operand(0).dtype() == DType::U8 &&
        widened.shape() == x.shape())
      return widened.operand(0);
  }
  return apply(Function::Quantize, {cast(x, DType::F32) + kCodeOfZero});
}

Expr int8_of(Expr codes) { return cast(cast(codes, DType::F32) - kCodeOfZero, DType::I8); }

Expr dequantized(Expr x, const Quantization& quantization) {
  if (x.is_constant()) return dequantized_constant(x, quantization);
  const Grid grid(x, quantization, shift_for(x.dtype()));
  const auto reals_for = [&](Expr codes) {
    return (cast(codes, DType::F32) - grid.zero_points) * grid.scales;
  };
  const Expr codes = codes_of(x);
  // A border of zeros goes on the reals, where a window can take it for its own padding.
  if (quantization.is_per_tensor() &&
      is_padded_with(codes, quantization.zero_points[0] + shift_for(x.dtype())))
    return pad(reals_for(codes.operand(0)), Pad(*codes.as<Pad>()));
  return reals_for(codes);
}

Expr unrounded(Expr reals, DType dtype, const Quantization& quantization) {
  const Grid grid(reals, quantization, 0);
  const QuantizedLevels levels(dtype, /*is_narrow=*/false);
  return clamped(cast(reals, DType::F32) * (1 / grid.scales) + grid.zero_points, levels.low,
                 levels.high_in_float32());
}

Expr quantized(Expr reals, DType dtype, const Quantization& quantization) {
  if (size_of(dtype) > 1)
    return cast(apply(Function::Round, {unrounded(reals, dtype, quantization)}), dtype);
  const Grid grid(reals, quantization, shift_for(dtype));
  const Expr codes =
      apply(Function::Quantize, {cast(reals, DType::F32) * (1 / grid.scales) + grid.zero_points});
  return dtype == DType::I8 ? int8_of(codes) : codes;
}

}  // namespace tfc::tflite
