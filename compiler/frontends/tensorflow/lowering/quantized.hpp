// A tensor as TensorFlow's Quantized ops pass it on: integer codes, and the floats that they span.
#pragma once

#include "compiler/build/layers/quantization.hpp"
#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

struct Quantized {
  Expr codes;
  QuantizationRange range;

  /// The node's input `index`, whose range is in the scalar inputs `first_end` and the next.
  static Quantized input(NodeContext& node, Int index, Int first_end);

  QuantizedLevels levels() const { return {codes.dtype(), false}; }
  Exprs outputs() const { return {codes, range.min, range.max}; }

  /// The real numbers in float32, as TensorFlow computes them for whole tensors.
  Expr values() const;
  /// The real number for one code, which TensorFlow computes in float64.
  Expr value_of(Expr code) const;
};

/// Input `index`, which must be one float32.
Expr range_end(NodeContext& node, Int index);

/// The codes in `levels` of float32 `values`, as floats.
Expr codes_of(Expr values, const QuantizationRange& range, const QuantizedLevels& levels);

/// The code of one value in float64, which may lie beyond `levels`.
Expr unclamped_code_of(Expr value, const QuantizationRange& range, const QuantizedLevels& levels);
Expr zero_code_of(const Quantized& x);

/// The range of int32 codes that are sums of products of those of `a` and `b`.
QuantizationRange range_of_product(const Quantized& a, const Quantized& b);

/// Checks that the attribute asks for `dtype`, or is absent.
void expect_result_dtype(NodeContext& node, std::string_view attribute, DType dtype);

}  // namespace tfc::tf
