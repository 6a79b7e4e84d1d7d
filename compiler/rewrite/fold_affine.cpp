// With y = product(x, w) + b:
//
//   y + c,  y - c,  c - y,  y * c,  y / c  →  product(x, w') + b'
//
// w, b and c are constants, c is finite and the same for all pixels, and y has no other reader. One
// link at a time, this folds a batch norm in any spelling.

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// `factors` in the shape in which they multiply the weights of each output channel.
Expr along_outputs(const Linear& linear, Expr factors) {
  if (factors.count() == 1) return reshape(factors, {});
  if (linear.product.as<MatMul>() != nullptr) return factors;
  const auto last = linear.weights().shape().end();
  if (linear.product.as<Convolution>() != nullptr) return reshape(factors, {last[-2], last[-1]});
  return transpose(reshape(factors, {last[-2], last[-3], 1}), {1, 0, 2});
}

Expr scaled(const Linear& linear, Expr factors) {
  const Expr product = make(linear.product.producer()->op,
                            {linear.input(), linear.weights() * along_outputs(linear, factors)});
  return linear.bias ? product + *linear.bias * factors : product;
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
  if (value.is(Div))
    return !is_constant_first && is_channel_constant(1 / c, y)
               ? std::optional(scaled(*linear, 1 / c))
               : std::nullopt;
  if (value.is(Sub) && is_constant_first) return scaled(*linear, scalar_like(c, -1)) + c;
  const Expr shift = value.is(Sub) ? -c : c;
  if (linear->bias) return linear->product + (*linear->bias + shift);
  return value.is(Sub) ? std::optional(y + shift) : std::nullopt;
}

}  // namespace tfc
