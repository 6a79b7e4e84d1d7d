#include "compiler/rewrite/linear.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

bool is_product(Expr value) {
  const Node* node = value.producer();
  return node != nullptr && node->op.is_product() && node->op.sums() == Sums::Alike &&
         value.operand(1).is_constant() && !is_gathered(value.graph(), node->inputs[1]) &&
         (value.dtype() == DType::F32 || value.dtype() == DType::F64);
}

bool is_finite_constant(Expr x) {
  return x.is_constant() &&
         std::ranges::all_of(x.doubles(), [](double element) { return std::isfinite(element); });
}

}  // namespace

bool is_channel_constant(Expr operand, Expr x) {
  return operand.is_constant() && operand.count() == operand.shape().back() &&
         (operand.count().is(1) || operand.count() == x.shape().back()) &&
         is_finite_constant(operand);
}

Expr convolve_again(Expr convolved, Expr image, SymbolicWindow window) {
  Convolution op = *convolved.as<Convolution>();
  op.window = std::move(window);
  Exprs operands = convolved.operands();
  operands[0] = image;
  return make(op, operands);
}

Expr convolve_pointwise(Expr convolved, Expr image) {
  SymbolicWindow window;
  for (Int dim = 1; dim < image.rank() - 1; ++dim) window.push_back({.input = image.shape()[dim]});
  return convolve_again(convolved, image, window);
}

bool may_skip_zeros(Expr filter) { return !filter.is_constant() || is_finite_constant(filter); }

std::optional<Linear> Linear::of(Expr value) {
  if (is_product(value)) return Linear{.product = value};
  for (Int side = 0; side < 2 && value.is(Function::Add); ++side) {
    const Expr product = value.operand(side);
    const Expr bias = value.operand(1 - side);
    if (is_product(product) && product.has_one_reader() && is_channel_constant(bias, product))
      return Linear{.product = product, .bias = bias};
  }
  return std::nullopt;
}

}  // namespace tfc
