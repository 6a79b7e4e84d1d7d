// Activations that exporters spell out, in any order and association:
//
//   x * Sigmoid(x)                                  →  Swish(x)
//   x * Relu6(x + 3) / 6                            →  HardSwish(x)
//   x/2 * (1 + Erf(x/√2)),  x/2 * Erfc(-x/√2)       →  Gelu(x)
//   x/2 * (1 + Tanh(√(2/π) * (x + 0.044715 * x³)))  →  GeluTanh(x)
//   Maximum(x, a * x), for 0 < a <= 1               →  LeakyRelu(x)
//
// Each constant must be right to float's precision.

#include <numbers>

#include "compiler/rewrite/normal_form.hpp"
#include "compiler/rewrite/rules.hpp"
#include "schema/functions.hpp"

namespace tfc {
namespace {

using enum Function;

/// coefficient * x * factor is function(x).
struct Gate {
  Function function;
  std::optional<Expr> x;
  double coefficient;
};

/// y, if `value` is y + `constant`.
std::optional<Expr> shifted(Expr value, double constant) {
  if (!value.is(Add)) return std::nullopt;
  if (value.operand(1).scalar() == constant) return value.operand(0);
  return value.operand(0).scalar() == constant ? std::optional(value.operand(1)) : std::nullopt;
}

/// x, if `argument` is scale * (x + cubic * x³) or scale * x * (1 + cubic * x²).
std::optional<Expr> cubic_of(Expr argument) {
  const Product outer(argument);
  if (!is_close(outer.coefficient, kGeluTanhScale)) return std::nullopt;
  for (const Expr factor : outer.factors) {
    Product rest = outer;
    rest.take(factor);
    Sum sum(factor);
    if (sum.constant == 1) sum.terms.emplace_back(scalar_like(argument, 1));
    if (sum.terms.size() != 2 || (sum.constant != 0 && sum.constant != 1)) continue;
    for (Product& term : sum.terms) term.factors.append_range(rest.factors);
    std::ranges::sort(sum.terms, {}, [](const Product& term) { return term.factors.size(); });
    const std::optional<Expr> x = sum.terms[0].only(1);
    if (x && sum.terms[1].factors == Exprs(3, *x) &&
        is_close(sum.terms[1].coefficient, kGeluTanhCubic))
      return x;
  }
  return std::nullopt;
}

std::optional<Gate> gate_of(Expr factor) {
  constexpr double kRootHalf = 1 / std::numbers::sqrt2;
  if (factor.is(Sigmoid)) return Gate{Swish, factor.operand(0), 1};
  if (factor.is(Relu6)) return Gate{HardSwish, shifted(factor.operand(0), 3), 1.0 / 6};
  if (factor.is(Erfc)) return Gate{Gelu, Product(factor.operand(0)).only(-kRootHalf), 0.5};
  const std::optional<Expr> odd = shifted(factor, 1);
  if (odd && odd->is(Erf)) return Gate{Gelu, Product(odd->operand(0)).only(kRootHalf), 0.5};
  if (odd && odd->is(Tanh)) return Gate{GeluTanh, cubic_of(odd->operand(0)), 0.5};
  return std::nullopt;
}

std::optional<Expr> leaky_relu(Expr x, Expr scaled) {
  const Product product(scaled);
  const bool is_slope =
      product.coefficient > 0 && product.coefficient <= 1 && is_moderate(product.coefficient);
  if (product.factors != Exprs{x} || !is_slope) return std::nullopt;
  return apply({.function = LeakyRelu, .alpha = static_cast<float>(product.coefficient)}, {x});
}

}  // namespace

std::optional<Expr> recognise_activation(Expr value) {
  if (value.dtype() != DType::F32) return std::nullopt;
  if (value.is(Maximum)) {
    return leaky_relu(value.operand(0), value.operand(1)).or_else([&] {
      return leaky_relu(value.operand(1), value.operand(0));
    });
  }
  const Product product(value);
  for (const Expr factor : product.factors) {
    const std::optional<Gate> gate = factor.has_one_reader() ? gate_of(factor) : std::nullopt;
    Product rest = product;
    if (gate && gate->x && is_close(product.coefficient, gate->coefficient) && rest.take(factor) &&
        rest.take(*gate->x)) {
      return rest.times(apply(gate->function, {*gate->x}));
    }
  }
  return std::nullopt;
}

}  // namespace tfc
