// If the pool shrinks the image:
//
//   AveragePool(Convolution 1x1 (x) + b)  →  Convolution 1x1 (AveragePool(x)) + b
//
// If it does not, and the convolution drops channels:
//
//   Convolution 1x1 (AveragePool(x))  →  AveragePool(Convolution 1x1 (x))
//
// Both are linear, one across pixels and one across channels. The first has no other reader.

#include <algorithm>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

bool is_pointwise(Expr value) {
  const auto* op = value.as<Convolution>();
  return op != nullptr && std::ranges::all_of(op->window, [](const SymbolicWindowAxis& axis) {
           return axis == SymbolicWindowAxis{.input = axis.input};
         });
}

bool is_average(Expr value) {
  return value.as<Pool>() != nullptr && value.as<Pool>()->kind == PoolKind::Average;
}

bool is_smaller(Expr a, Expr b) { return a.count().most() < b.count().most(); }

}  // namespace

std::optional<Expr> commute_pooling(Expr value) {
  const Expr first = value.operand(0);
  if (!first.has_one_reader()) return std::nullopt;
  if (is_average(value) && is_smaller(value, first)) {
    const std::optional<Linear> linear = Linear::of(first);
    if (!linear || !is_pointwise(linear->product)) return std::nullopt;
    const Expr result =
        convolve_pointwise(linear->product, make(value.producer()->op, {linear->input()}));
    return linear->bias ? result + *linear->bias : result;
  }
  if (is_pointwise(value) && is_average(first) && first.shape() == first.operand(0).shape() &&
      is_smaller(value, first)) {
    return make(first.producer()->op, {convolve_pointwise(value, first.operand(0))});
  }
  return std::nullopt;
}

}  // namespace tfc
