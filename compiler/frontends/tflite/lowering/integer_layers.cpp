#include "compiler/frontends/tflite/lowering/integer_layers.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tflite/ops/quantized_values.hpp"

namespace tfc::tflite {
namespace {

constexpr double kGreatestCode = 255;

bool has_bytes(const Tensor& tensor) {
  return tensor.quantization && size_of(tensor.type.dtype.value()) == 1 &&
         tensor.quantization->block == 0;
}

/// With one scale, and a code that stands for 0.
bool is_byte_activation(const Tensor& tensor) {
  if (!has_bytes(tensor) || !tensor.quantization->is_per_tensor()) return false;
  const Int zero = code_of_zero(tensor);
  return zero >= 0 && static_cast<double>(zero) <= kGreatestCode;
}

float scale_of(const Tensor& tensor) { return tensor.quantization.value().scales[0]; }

/// The output for floats that are whole numbers of its steps, or are to be rounded to such.
Expr output_for(const OperatorContext& op, Expr steps) {
  const Tensor& output = op.output_tensor();
  const auto zero = static_cast<double>(code_of_zero(output));
  // The activation's bounds are where it takes the ends of the range.
  const auto bound = [&](double end) {
    const double real = op.activated(scalar_like(steps, end)).scalar().value();
    return std::nearbyint(static_cast<float>(real) / scale_of(output)) + zero;
  };
  Expr numbers = zero == 0 ? steps : steps + zero;
  if (const double least = bound(-kInfinity); least > 0) numbers = maximum(numbers, least);
  if (const double most = bound(kInfinity); most < kGreatestCode) numbers = minimum(numbers, most);
  const Expr codes = apply(Function::Quantize, {numbers});
  return op.output_dtype() == DType::I8 ? int8_of(codes) : codes;
}

}  // namespace

bool multiplies_bytes(OperatorContext& op, Int output_axis) {
  const Tensor& weights = op.input_tensor(1);
  return !op.keeps_fractions() && is_byte_activation(op.input_tensor(0)) &&
         is_byte_activation(op.output_tensor()) && has_bytes(weights) &&
         op.stored(1).is_constant() &&
         (weights.quantization->is_per_tensor() || weights.quantization->axis == output_axis) &&
         (!op.has(2) || op.stored(2).dtype() == DType::I32);
}

Expr centred(const OperatorContext& op, Int index, Expr codes) {
  const Tensor& tensor = op.input_tensor(index);
  const Quantization& quantization = tensor.quantization.value();
  const Int shift = codes.dtype() == tensor.type.dtype ? 0 : kCodeOfZero;
  Ints zeros = quantization.zero_points;
  for (Int& zero : zeros) zero += shift;
  // A border of zeros goes on the result, where a window can take it for its own padding.
  if (is_padded_with(codes, zeros[0]))
    return pad(centred(op, index, codes.operand(0)), Pad(*codes.as<Pad>()));
  const Expr wide = cast(codes, DType::I32);
  if (std::ranges::count(zeros, 0) == std::ssize(zeros)) return wide;
  Shape shape;
  if (!quantization.is_per_tensor()) {
    shape.assign(std::max<Int>(codes.rank() - quantization.axis, 1), 1);
    shape[0] = std::ssize(zeros);
  }
  return wide - constant(op.graph(), {DType::I32, shape}, zeros);
}

Expr requantized_sums(OperatorContext& op, Expr sums) {
  if (op.has(2) && !op.stored(2).is_empty())
    sums = sums + per_channel(flattened(op.stored(2)), sums);
  std::vector<double> factors;
  for (const float scale : op.input_tensor(1).quantization.value().scales)
    factors.push_back(scale_of(op.input_tensor(0)) * scale / scale_of(op.output_tensor()));
  const Shape shape = factors.size() == 1 ? Shape() : Shape{std::ssize(factors)};
  const Expr steps = cast(sums, DType::F32) * constant(op.graph(), {DType::F32, shape}, factors);
  // Adding a zero point would round once more, and so must wait until the steps are whole.
  return output_for(
      op, code_of_zero(op.output_tensor()) == 0 ? steps : apply(Function::Round, {steps}));
}

std::optional<Expr> sum_of_bytes(OperatorContext& op, Int sign) {
  // The larger multiplier has this many bits after its first, which keeps a sum within int32.
  constexpr int kMultiplierBits = 20;
  if (op.keeps_fractions() || !is_byte_activation(op.input_tensor(0)) ||
      !is_byte_activation(op.input_tensor(1)) || !is_byte_activation(op.output_tensor()))
    return std::nullopt;
  const std::array factors = {scale_of(op.input_tensor(0)) / scale_of(op.output_tensor()),
                              scale_of(op.input_tensor(1)) / scale_of(op.output_tensor())};
  const auto [least, most] = std::ranges::minmax(factors);
  if (least < 0x1p-10F || most >= 0x1p8F) return std::nullopt;

  const int shift = kMultiplierBits - std::ilogb(most);
  Int offset = Int{1} << static_cast<unsigned>(shift - 1);
  Exprs terms;
  for (const Int index : {0, 1}) {
    const Int multiplier = std::lrint(std::ldexp(factors[index], shift)) * (index == 0 ? 1 : sign);
    terms.push_back(cast(codes_of(op.stored(index)), DType::I32) * multiplier);
    offset -= multiplier * code_of_zero(op.input_tensor(index));
  }
  const Expr steps = binary(Function::RightShift, terms[0] + terms[1] + offset, shift);
  return output_for(op, cast(steps, DType::F32));
}

}  // namespace tfc::tflite
