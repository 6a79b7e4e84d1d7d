// Tanh(Softplus(x))  →  n / (n + 2),  with n = e * (e + 2) and e = Exp(x)
//
// That is the gate of Mish, with one exponential in place of two and no logarithm. The Softplus has
// no other reader.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> shorten_mish(Expr value) {
  // From here on the gate is 1 in float32, and n must not overflow.
  constexpr double kSaturated = 20;
  if (!value.is(Function::Tanh) || value.dtype() != DType::F32) return std::nullopt;
  const Expr softplus = value.operand(0);
  if (!softplus.is(Function::Softplus) || !softplus.has_one_reader()) return std::nullopt;
  const Expr e = apply(Function::Exp, {minimum(softplus.operand(0), kSaturated)});
  const Expr n = e * (e + 2);
  return n / (n + 2);
}

}  // namespace tfc
