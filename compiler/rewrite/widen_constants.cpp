// op(x, c)  →  op(x, c repeated along the width)
//
// op is elementwise and works on the model's input, which has too few channels to fill a vector. c
// is a constant for each channel. The kernel then runs along whole rows instead of single pixels.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kFewChannels = 4;
constexpr Int kLongestChain = 8;

bool is_preprocessing(Expr value) {
  if (value.producer() == nullptr) return true;
  return value.value().depth <= kLongestChain && value.as<Elementwise>() != nullptr &&
         std::ranges::all_of(value.operands(), is_preprocessing);
}

}  // namespace

std::optional<Expr> widen_constants(Expr value) {
  if (value.rank() < 4 || value.shape().back() > kFewChannels || !is_preprocessing(value))
    return std::nullopt;
  Shape row = value.shape();
  std::fill(row.begin(), row.end() - 2, 1);
  Exprs operands = value.operands();
  for (Expr& operand : operands) {
    if (operand.is_constant() && operand.count() > 1 && operand.count() == operand.shape().back())
      operand = broadcast_to(operand, row);
  }
  return make(value.producer()->op, operands);
}

}  // namespace tfc
