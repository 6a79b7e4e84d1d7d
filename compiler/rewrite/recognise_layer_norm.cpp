// With mean and variance over the last dimension:
//
//   (x - mean) * Rsqrt(variance + ε) * ...,  (x - mean) / Sqrt(variance + ε)  →  Normalize(x) * ...
//   x * s - mean * s + ...  →  (x - mean) * s + ...,  where s has such an Rsqrt as a factor
//
// The variance is the mean of (x - mean)², or Keras's Relu of that less the square of the mean of
// (x - mean), which is zero but for rounding.

#include <algorithm>

#include "compiler/rewrite/normal_form.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

using enum Function;

bool is_row_mean(Expr value) {
  const auto* op = value.as<Reduce>();
  return op != nullptr && op->reduction == Reduction::Mean && op->axes == Ints{value.rank() - 1};
}

bool is_mean_of(Expr value, Expr x) { return is_row_mean(value) && value.operand(0) == x; }

/// x, if `value` is `difference` of x and its mean.
std::optional<Expr> centred(Expr value, Function difference = Sub) {
  return value.is(difference) && is_mean_of(value.operand(1), value.operand(0))
             ? std::optional(value.operand(0))
             : std::nullopt;
}

std::optional<Expr> root_of_square(Expr value) {
  const bool is_square =
      value.is(Square) || (value.is(Mul) && value.operand(0) == value.operand(1));
  return is_square ? std::optional(value.operand(0)) : std::nullopt;
}

/// x, if `value` is its variance.
std::optional<Expr> varying(Expr value) {
  if (value.is(Relu)) return varying(value.operand(0));
  if (value.is(Sub)) {
    const std::optional<Expr> drift = root_of_square(value.operand(1));
    const std::optional<Expr> x =
        drift && is_row_mean(*drift) ? centred(drift->operand(0)) : std::nullopt;
    return x == varying(value.operand(0)) ? x : std::nullopt;
  }
  if (!is_row_mean(value)) return std::nullopt;
  if (const std::optional<Expr> root = root_of_square(value.operand(0))) return centred(*root);
  return centred(value.operand(0), SquaredDifference);
}

struct Spread {
  Expr x;
  float epsilon;
};

/// If `value` is `root` of (variance + ε).
std::optional<Spread> spread_of(Expr value, Function root) {
  if (!value.is(root) || !value.operand(0).is(Add)) return std::nullopt;
  Exprs terms = value.operand(0).operands();
  if (terms[0].is_constant()) std::swap(terms[0], terms[1]);
  const std::optional<Expr> x = varying(terms[0]);
  const std::optional<double> epsilon = terms[1].scalar();
  return x && epsilon ? std::optional(Spread{*x, static_cast<float>(*epsilon)}) : std::nullopt;
}

std::optional<Expr> normalized(Product product, const Spread& spread) {
  const auto found =
      std::ranges::find(product.factors, spread.x, [](Expr factor) { return centred(factor); });
  if (found == product.factors.end() || !is_moderate(product.coefficient)) return std::nullopt;
  product.take(*found);
  const Expr result = product.times(make(Normalize{.epsilon = spread.epsilon}, {spread.x}));
  return product.coefficient == 1 ? result : result * product.coefficient;
}

std::optional<Expr> from_product(Expr value) {
  if (const std::optional<Spread> spread =
          value.is(Div) ? spread_of(value.operand(1), Sqrt) : std::nullopt) {
    return normalized(Product(value.operand(0)), *spread);
  }
  Product product(value);
  for (const Expr factor : product.factors) {
    if (const std::optional<Spread> spread = spread_of(factor, Rsqrt)) {
      product.take(factor);
      return normalized(product, *spread);
    }
  }
  return std::nullopt;
}

/// Takes the terms x * s and -mean * s out of `sum`, and gives (x - mean) * s.
std::optional<Expr> take_distributed(Sum& sum, Expr scale) {
  for (const Expr factor : Product(scale).factors) {
    const std::optional<Spread> spread = spread_of(factor, Rsqrt);
    if (!spread) continue;
    const Expr mean = reduce(spread->x, Reduction::Mean, {spread->x.rank() - 1});
    const auto take = [&](Expr other, double sign) {
      return std::erase_if(sum.terms, [&](Product term) {
               return term.take(scale) && term.only(sign) == other;
             }) == 1;
    };
    if (take(spread->x, 1) && take(mean, -1)) return (spread->x - mean) * scale;
  }
  return std::nullopt;
}

std::optional<Expr> from_sum(Expr value) {
  const Sum sum(value);
  if (!is_moderate(sum.constant) ||
      !std::ranges::all_of(sum.terms, is_moderate, &Product::coefficient))
    return std::nullopt;
  for (const Product& term : sum.terms) {
    for (const Expr scale : term.factors) {
      Sum rest = sum;
      std::optional<Expr> result = take_distributed(rest, scale);
      if (!result) continue;
      for (const Product& other : rest.terms)
        result = *result + other.times(scalar_like(value, other.coefficient));
      return rest.constant == 0 ? result : *result + rest.constant;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> recognise_layer_norm(Expr value) {
  if (value.dtype() != DType::F32) return std::nullopt;
  return value.is(Add) || value.is(Sub) ? from_sum(value) : from_product(value);
}

}  // namespace tfc
