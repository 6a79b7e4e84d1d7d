// op(x, c)  →  op(x, c repeated along the width)
//
// op is elementwise, and x has too few channels to fill a vector. c is a constant for each channel.
// The kernel then runs along whole rows instead of single pixels. An op that can be the epilogue of
// a convolution, whose vectors are single pixels anyway, stays as it is.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kMostChannelsToWiden = 4;
constexpr Int kLongestChain = 8;
constexpr Int kLongestRow = Int{1} << 16;

bool may_be_an_epilogue(Expr value, Int distance = 0) {
  if (value.producer() == nullptr) return false;
  const Op& op = value.producer()->op;
  if (!op.is<Elementwise>()) return !op.only_moves_data() && !op.is<Resize>();
  return distance == kLongestChain || std::ranges::any_of(value.operands(), [&](Expr operand) {
           return may_be_an_epilogue(operand, distance + 1);
         });
}

}  // namespace

std::optional<Expr> widen_constants(Expr value) {
  if (value.as<Elementwise>() == nullptr || value.rank() < 4 ||
      !is_fixed_within(value.shape().back(), kMostChannelsToWiden) || may_be_an_epilogue(value))
    return std::nullopt;
  Dims row = value.shape();
  std::fill(row.begin(), row.end() - 2, 1);
  if (product(row).most() > kLongestRow) return std::nullopt;
  Exprs operands = value.operands();
  for (Expr& operand : operands) {
    if (operand.is_constant() && operand.count().fixed() > 1 &&
        operand.count() == operand.shape().back())
      operand = broadcast_to(operand, row);
  }
  return make(value.producer()->op, operands);
}

}  // namespace tfc
