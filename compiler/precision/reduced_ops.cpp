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
  Coded all;
  Exprs codes;
  for (const Expr operand : tensors_among(op, operands)) {
    const std::optional<Coded> part = Coded::of(operand);
    if (!part) return std::nullopt;
    codes.push_back(part->codes);
    all.coding.steps.append_range(part->coding.steps);
    all.coding.zeros.append_range(part->coding.zeros);
  }
  if (!passes_channels_on && !all.coding.is_uniform()) return std::nullopt;
  Reals& zeros = all.coding.zeros;
  if (codes.size() < operands.size()) {
    if (!all.coding.has_whole_zeros() || std::ranges::count(zeros, zeros[0]) < std::ssize(zeros))
      return std::nullopt;
    codes.push_back(reshape(scalar_like(codes[0], zeros[0]), operands[1].shape()));
  }
  all.codes = make(op, codes);
  if (all.codes.rank() == 0 || all.codes.is_empty()) return std::nullopt;
  for (Reals* values : {&all.coding.steps, &zeros})
    values->resize(channels_of(all.codes.shape()), values->front());
  return all.decoded();
}

/// The same mean of bytes, if `op` is one that keeps the channels apart.
std::optional<Op> wide_mean(const Op& op, Int rank) {
  if (const auto* pool = op.as<Pool>(); pool != nullptr && pool->kind == PoolKind::Average)
    return Pool{.kind = pool->kind, .window = pool->window, .sums = Sums::Wide};
  const auto* mean = op.as<Reduce>();
  if (mean == nullptr || mean->reduction != Reduction::Mean ||
      std::ranges::contains(mean->axes, rank - 1))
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

std::optional<Expr> integer_layer(const FloatProduct& product, const Coded& x,
                                  const CodedWeights& weights, const Reals& means,
                                  const CompileOptions& options) {
  const auto& [steps, zeros] = x.coding;
  Ints whole_zeros;
  for (const double zero : zeros) whole_zeros.push_back(std::llround(zero));
  const auto integers = integer_product(product.op, x.codes, whole_zeros, product.filter,
                                        product.weights.shape().fixed(), weights.codes, options);
  if (!integers) return std::nullopt;

  // What the sums lack on average: by the weights' errors, and by the zeros' fractions.
  Reals biases(weights.steps.size());
  const std::span values = product.values();
  const double share = share_of_taps(product.op);
  Reals seen(steps.size());
  for (std::size_t c = 0; c < seen.size(); ++c)
    seen[c] = means[c] / steps[c] + zeros[c] - static_cast<double>(whole_zeros[c]);
  product.filter.for_each([&](Int index, Int input, Int output) {
    biases[output] += share * (values[index] * means[input] -
                               weights.codes[index] * weights.steps[output] * seen[input]);
  });

  Affine scaled{.base = cast(integers->sums, DType::F32), .scales = weights.steps};
  for (std::size_t output = 0; output < biases.size(); ++output)
    scaled.offsets.push_back(-static_cast<double>(integers->excess[output]) *
                             weights.steps[output]);
  const Expr result = x.row_factors ? scaled.value() * *x.row_factors : scaled.value();
  return Affine{.base = result, .scales = Reals(biases.size(), 1), .offsets = biases}.value();
}

}  // namespace

std::optional<Expr> moved_or_averaged(const Op& op, const Exprs& operands,
                                      bool passes_channels_on) {
  if (const std::optional<Op> mean = wide_mean(op, operands[0].rank())) {
    return Coded::of(operands[0]).transform([&](const Coded& x) {
      return x.decoded(make(*mean, {x.codes}));
    });
  }
  if (!passes_channels_on && !op.is_view() && !op.is<Concat>() && !op.is<Slice>())
    return std::nullopt;
  return moved_bfloat16(op, operands).or_else([&] {
    return moved_codes(op, operands, passes_channels_on);
  });
}

Expr as_bfloat16(Expr x) { return is_widened_bfloat16(x) ? x.operand(0) : cast(x, DType::BF16); }

std::optional<Expr> exact_integer_layer(const FloatProduct& product, const Coded& x,
                                        const CompileOptions& options) {
  if (!x.coding.has_whole_zeros()) return std::nullopt;
  return weights_on_grid(product.filter, product.values(), x.coding.steps)
      .and_then([&](const auto& weights) {
        return integer_layer(product, x, weights, Reals(x.coding.steps.size()), options);
      });
}

std::optional<Expr> rounded_integer_layer(const FloatProduct& product, const Coded& x,
                                          const Reals& means, bool needs_small_pairs,
                                          const CompileOptions& options) {
  return integer_layer(
      product, x,
      rounded_weights(product.filter, product.values(), x.coding.steps, needs_small_pairs), means,
      options);
}

}  // namespace tfc
