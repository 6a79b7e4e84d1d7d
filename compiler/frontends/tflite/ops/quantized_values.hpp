// From a file's integers to the reals that they stand for, and back. Bytes take the form in which
// compiler/precision/ finds the layers that can run in integers.
#pragma once

#include "compiler/frontends/tflite/file/file.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc::tflite {

/// What an int8 gains as a code. Codes are uint8, which is what the integer kernels read.
inline constexpr Int kCodeOfZero = 128;

/// A quantized tensor's zero point, as `codes_of` would give it.
inline Int code_of_zero(const Tensor& tensor) {
  return tensor.quantization.value().zero_points[0] +
         (tensor.type.dtype == DType::I8 ? kCodeOfZero : 0);
}

/// int8 as codes, and any other dtype as it is.
Expr codes_of(Expr x);
/// The int8 for these codes. `codes_of` sees through it.
Expr int8_of(Expr codes);

inline bool is_padded_with(Expr codes, Int fill) {
  const auto* border = codes.as<Pad>();
  return border != nullptr && border->mode == PadMode::Constant &&
         codes.operand(1).scalar() == static_cast<double>(fill);
}

/// In float32.
Expr dequantized(Expr x, const Quantization& quantization);
Expr quantized(Expr reals, DType dtype, const Quantization& quantization);
/// The floats that `quantized` would round. `dequantized` takes those too.
Expr unrounded(Expr reals, DType dtype, const Quantization& quantization);

}  // namespace tfc::tflite
