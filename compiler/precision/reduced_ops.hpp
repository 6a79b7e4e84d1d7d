// Ops that read bytes or bfloat16 where a graph has widened them to float32.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/precision/filter.hpp"
#include "compiler/precision/quantization.hpp"

namespace tfc {

/// The op's result from the operands' codes or bfloat16, if they have such and the op can read it.
/// With `passes_channels_on`, as selection.hpp has it, their channels may have unlike
/// quantizations.
std::optional<Expr> moved_or_averaged(const Op& op, const Exprs& operands, bool passes_channels_on);

Expr as_bfloat16(Expr x);

/// A product with constant float32 weights.
struct FloatProduct {
  Op op;
  FilterShape filter;
  Expr weights;
  /// Of a convolution. Integers are finite, and so do without it.
  std::optional<Expr> mask;

  std::span<const float> values() const { return weights.value().elements<float>(); }
};

/// In integers, if those give the same but for the rounding of float32.
std::optional<Expr> exact_integer_layer(const FloatProduct& product, const Quantized& x,
                                        const CompileOptions& options);

/// In integers, with a bias that makes up for what rounding the weights does to the `means` of x.
std::optional<Expr> rounded_integer_layer(const FloatProduct& product, const Quantized& x,
                                          const Reals& means, bool needs_small_pairs,
                                          const CompileOptions& options);

}  // namespace tfc
