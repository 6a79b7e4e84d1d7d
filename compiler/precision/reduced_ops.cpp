#include "compiler/precision/reduced_ops.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/precision/integer_product.hpp"
#include "compiler/precision/layer_cost.hpp"

namespace tfc {
namespace {

bool is_widened_bfloat16(Expr x) {
  return x.is(Function::Cast) && x.dtype() == DType::F32 && x.operand(0).dtype() == DType::BF16;
}

/// The operands that hold the values; a Pad's second is its fill.
std::span<const Expr> tensors_among(const Op& op, const Exprs& operands) {
  return std::span(operands).first(op.is<Concat>() ? operands.size() : 1);
}

std::optional<Expr> moved_bfloat16(const Op& op, Exprs operands) {
  if (!std::ranges::all_of(tensors_among(op, operands), is_widened_bfloat16)) return std::nullopt;
  std::ranges::transform(operands, operands.begin(), as_bfloat16);
  return cast(make(op, operands), DType::F32);
}

std::optional<Expr> moved_codes(const Op& op, const Exprs& operands, bool passes_channels_on) {
  Quantized all;
  Exprs codes;
  for (const Expr operand : tensors_among(op, operands)) {
    const std::optional<Quantized> part = Quantized::of(operand);
    if (!part) return std::nullopt;
    codes.push_back(part->codes);
    all.quantization.scales.append_range(part->quantization.scales);
    all.quantization.zero_points.append_range(part->quantization.zero_points);
  }
  if (!passes_channels_on && !all.quantization.is_uniform()) return std::nullopt;
  Reals& zero_points = all.quantization.zero_points;
  if (codes.size() < operands.size()) {
    if (!all.quantization.has_whole_zero_points() ||
        std::ranges::count(zero_points, zero_points[0]) < std::ssize(zero_points))
      return std::nullopt;
    codes.push_back(reshape(scalar_like(codes[0], zero_points[0]), operands[1].shape()));
  }
  all.codes = make(op, codes);
  if (all.codes.rank() == 0 || all.codes.is_empty()) return std::nullopt;
  for (Reals* values : {&all.quantization.scales, &zero_points})
    values->resize(channels_of(all.codes.shape()), values->front());
  return all.dequantized();
}

/// The same mean of bytes, if `op` is one that keeps the channels apart.
std::optional<Op> wide_mean(const Op& op, const Dims& shape) {
  if (const auto* pool = op.as<Pool>(); pool != nullptr && pool->kind == PoolKind::Average)
    return Pool{.kind = pool->kind, .window = pool->window, .sums = Sums::Wide};
  const auto* mean = op.as<Reduce>();
  // With one channel it runs along rows, for which only floats have a fast kernel.
  if (mean == nullptr || mean->reduction != Reduction::Mean || shape.empty() ||
      shape.back().is(1) || std::ranges::contains(mean->axes, std::ssize(shape) - 1))
    return std::nullopt;
  return Reduce{.reduction = mean->reduction, .axes = mean->axes, .sums = Sums::Wide};
}

/// The share of a filter's taps that meet in one cell of the result, on average.
double share_of_taps(const Op& op) {
  double share = 1;
  if (const auto* transposed = op.as<ConvolutionInputGradient>()) {
    for (const SymbolicWindowAxis& axis : transposed->window)
      share /= static_cast<double>(axis.stride);
  }
  return share;
}

std::optional<Expr> integer_layer(const FloatProduct& product, const Quantized& x,
                                  const QuantizedWeights& weights, const Reals& means,
                                  const CompileOptions& options) {
  const auto& [scales, zero_points] = x.quantization;
  Ints whole_zero_points;
  for (const double zero_point : zero_points) whole_zero_points.push_back(std::llround(zero_point));
  const auto integers = integer_product(product.op, x.codes, whole_zero_points, product.filter,
                                        product.weights.shape().fixed(), weights.codes, options);
  if (!integers) return std::nullopt;

  // What the sums lack on average: by the weights' errors, and by the zero points' fractions.
  Reals biases(weights.scales.size());
  const std::span values = product.values();
  const double share = share_of_taps(product.op);
  Reals seen(scales.size());
  for (std::size_t c = 0; c < seen.size(); ++c)
    seen[c] = means[c] / scales[c] + zero_points[c] - static_cast<double>(whole_zero_points[c]);
  product.filter.for_each([&](Int index, Int input, Int output) {
    biases[output] += share * (values[index] * means[input] -
                               weights.codes[index] * weights.scales[output] * seen[input]);
  });

  Affine scaled{.base = cast(integers->sums, DType::F32), .scales = weights.scales};
  for (std::size_t output = 0; output < biases.size(); ++output)
    scaled.offsets.push_back(-static_cast<double>(integers->excess[output]) *
                             weights.scales[output]);
  const Expr result = x.row_factors ? scaled.value() * *x.row_factors : scaled.value();
  return Affine{.base = result, .scales = Reals(biases.size(), 1), .offsets = biases}.value();
}

}  // namespace

std::optional<Expr> moved_or_averaged(const Op& op, const Exprs& operands,
                                      bool passes_channels_on) {
  if (const std::optional<Op> mean = wide_mean(op, operands[0].shape())) {
    return Quantized::of(operands[0]).transform([&](const Quantized& x) {
      return x.dequantized(make(*mean, {x.codes}));
    });
  }
  if (!passes_channels_on && !op.is_view() && !op.is<Concat>() && !op.is<Slice>())
    return std::nullopt;
  return moved_bfloat16(op, operands).or_else([&] {
    return moved_codes(op, operands, passes_channels_on);
  });
}

Expr as_bfloat16(Expr x) { return is_widened_bfloat16(x) ? x.operand(0) : cast(x, DType::BF16); }

std::optional<Expr> exact_integer_layer(const FloatProduct& product, const Quantized& x,
                                        const CompileOptions& options) {
  if (!x.quantization.has_whole_zero_points()) return std::nullopt;
  return weights_on_grid(product.filter, product.values(), x.quantization.scales)
      .and_then([&](const auto& weights) {
        return integer_layer(product, x, weights, Reals(x.quantization.scales.size()), options);
      });
}

std::optional<Expr> rounded_integer_layer(const FloatProduct& product, const Quantized& x,
                                          const Reals& means, bool needs_small_pairs,
                                          const CompileOptions& options) {
  return integer_layer(
      product, x,
      rounded_weights(product.filter, product.values(), x.quantization.scales, needs_small_pairs),
      means, options);
}

}  // namespace tfc
