// With y = product(x, w) + b:
//
//   y + c,  y - c,  c - y,  y * c,  y / c  →  product(x, w') + b'
//
// w, b and c are constants, c is finite and the same for all pixels, and y has no other reader. One
// link at a time, this folds a batch norm in any spelling. No weight or bias may come near
// the ends of its dtype's range that way, where it would overflow or be flushed to zero.

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// `factors` in the shape in which they multiply the weights of each output channel.
Expr along_outputs(const Linear& linear, Expr factors) {
  if (factors.count().is(1)) return reshape(factors, {});
  if (linear.product.as<MatMul>() != nullptr) return factors;
  const auto last = linear.weights().shape().end();
  if (linear.product.as<Convolution>() != nullptr) return reshape(factors, {last[-2], last[-1]});
  return transpose(reshape(factors, {last[-2], last[-3], 1}), {1, 0, 2});
}

/// Whether each of `values` keeps away from the ends of the range, or is no nearer than it was,
/// when runs of `run` values are multiplied by the factors in turn.
template <class T>
bool scale_safely(std::span<const T> values, const std::vector<double>& factors, Int run) {
  // Half of the exponents are left for the data, whose terms may cancel only in the sum.
  const double largest = std::sqrt(std::numeric_limits<T>::max());
  // Winograd's transforms shrink a weight by up to this much.
  const double smallest = std::numeric_limits<T>::min() * 0x1p14;
  for (Int index = 0; index < std::ssize(values); ++index) {
    const double factor = factors[index / run % std::ssize(factors)];
    if (!std::isnormal(values[index]) || factor == 0) continue;
    const double before = std::abs(values[index]);
    const double after = before * std::abs(factor);
    if (after > std::max(before, largest) || after < std::min(before, smallest)) return false;
  }
  return true;
}

/// `values` times `factors`, which differ along the last dimension or else the one before.
std::optional<Expr> safe_product(Expr values, Expr factors) {
  const bool is_column = factors.count().fixed() > 1 && factors.shape().back().is(1);
  const Int run = is_column ? values.shape().back().fixed() : 1;
  const bool is_safe =
      values.dtype() == DType::F32
          ? scale_safely(values.value().elements<float>(), factors.doubles(), run)
          : scale_safely(values.value().elements<double>(), factors.doubles(), run);
  return is_safe ? std::optional(values * factors) : std::nullopt;
}

std::optional<Expr> scaled(const Linear& linear, Expr factors) {
  const std::optional<Expr> weights =
      safe_product(linear.weights(), along_outputs(linear, factors));
  if (!weights) return std::nullopt;
  Exprs operands = linear.product.operands();
  operands[1] = *weights;
  const Expr product = make(linear.product.producer()->op, operands);
  if (!linear.bias) return product;
  const Dims channels = broadcast_shapes(linear.bias->shape(), factors.shape());
  return safe_product(broadcast_to(*linear.bias, channels), factors).transform([&](Expr bias) {
    return product + bias;
  });
}

/// Nothing unless each has all the precision of its dtype.
std::optional<Expr> reciprocals_of(Expr divisors) {
  const Expr reciprocals = 1 / divisors;
  const bool are_normal = std::ranges::all_of(reciprocals.doubles(), [&](double value) {
    return divisors.dtype() == DType::F32 ? std::isnormal(static_cast<float>(value))
                                          : std::isnormal(value);
  });
  return are_normal ? std::optional(reciprocals) : std::nullopt;
}

}  // namespace

std::optional<Expr> fold_affine(Expr value) {
  using enum Function;
  if (!value.is(Add) && !value.is(Sub) && !value.is(Mul) && !value.is(Div)) return std::nullopt;
  const bool is_constant_first = value.operand(0).is_constant();
  const Expr y = value.operand(is_constant_first ? 1 : 0);
  const Expr c = value.operand(is_constant_first ? 0 : 1);
  const std::optional<Linear> linear = y.has_one_reader() ? Linear::of(y) : std::nullopt;
  if (!linear || !is_channel_constant(c, y)) return std::nullopt;

  if (value.is(Mul)) return scaled(*linear, c);
  if (value.is(Div)) {
    const std::optional<Expr> factors = is_constant_first ? std::nullopt : reciprocals_of(c);
    return factors ? scaled(*linear, *factors) : std::nullopt;
  }
  if (value.is(Sub) && is_constant_first)
    return scaled(*linear, with_rank(scalar_like(c, -1), c.rank())).value() + c;
  const Expr shift = value.is(Sub) ? -c : c;
  if (!linear->bias) return value.is(Sub) ? std::optional(y + shift) : std::nullopt;
  const Expr bias = *linear->bias + shift;
  return is_channel_constant(bias, y) ? std::optional(linear->product + bias) : std::nullopt;
}

}  // namespace tfc
