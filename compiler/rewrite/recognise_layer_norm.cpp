// With mean and variance over the last dimensions (layer norm), or over all but the first and one
// other (group and instance norm):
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

bool is_mean(Expr value) {
  return value.as<Reduce>() != nullptr && value.as<Reduce>()->reduction == Reduction::Mean;
}

/// The mean, if `value` is `difference` of some x and a mean of x.
std::optional<Expr> centred(Expr value, Function difference = Sub) {
  return value.is(difference) && is_mean(value.operand(1)) &&
                 value.operand(1).operand(0) == value.operand(0)
             ? std::optional(value.operand(1))
             : std::nullopt;
}

/// The x of which `mean` is one, normalized over the same dimensions, if Normalize can do that.
std::optional<Expr> normalized_about(Expr mean, float epsilon) {
  const Expr x = mean.operand(0);
  const Dims& shape = x.shape();
  Ints kept = iota(x.rank());
  std::erase_if(kept, [&](Int dim) { return std::ranges::contains(mean.as<Reduce>()->axes, dim); });
  const auto as = [&](const Dims& view, Int groups) {
    return reshape(make(Normalize{.epsilon = epsilon, .groups = groups}, {reshape(x, view)}),
                   shape);
  };
  const auto merged_from = [&](Int dim) {
    Dims view(shape.begin(), shape.begin() + dim);
    view.push_back(product(std::span(shape).subspan(dim)));
    return view;
  };
  if (x.is_empty() || std::ssize(kept) == x.rank()) return std::nullopt;
  if (kept == iota(std::ssize(kept))) return as(merged_from(std::ssize(kept)), 0);
  if (kept.size() == 2 && kept[0] == 0 && !shape[kept[1]].varies())
    return as(merged_from(kept[1]), shape[kept[1]].fixed());
  return std::nullopt;
}

std::optional<Expr> root_of_square(Expr value) {
  const bool is_square =
      value.is(Square) || (value.is(Mul) && value.operand(0) == value.operand(1));
  return is_square ? std::optional(value.operand(0)) : std::nullopt;
}

/// A mean, if `value` is the variance about it.
std::optional<Expr> varying(Expr value) {
  if (value.is(Relu)) return varying(value.operand(0));
  const auto over_same_axes = [](Expr outer, std::optional<Expr> mean) {
    return mean && mean->producer()->op == outer.producer()->op ? mean : std::nullopt;
  };
  if (value.is(Sub)) {
    const std::optional<Expr> drift = root_of_square(value.operand(1));
    const std::optional<Expr> mean = drift && is_mean(*drift)
                                         ? over_same_axes(*drift, centred(drift->operand(0)))
                                         : std::nullopt;
    return mean == varying(value.operand(0)) ? mean : std::nullopt;
  }
  if (!is_mean(value)) return std::nullopt;
  const std::optional<Expr> root = root_of_square(value.operand(0));
  return over_same_axes(value,
                        root ? centred(*root) : centred(value.operand(0), SquaredDifference));
}

struct Spread {
  Expr mean;
  float epsilon;
};

/// If `value` is `root` of (variance + ε).
std::optional<Spread> spread_of(Expr value, Function root) {
  if (!value.is(root) || !value.operand(0).is(Add)) return std::nullopt;
  Exprs terms = value.operand(0).operands();
  if (terms[0].is_constant()) std::swap(terms[0], terms[1]);
  const std::optional<Expr> mean = varying(terms[0]);
  const std::optional<double> epsilon = terms[1].scalar();
  return mean && epsilon ? std::optional(Spread{*mean, static_cast<float>(*epsilon)})
                         : std::nullopt;
}

std::optional<Expr> normalized(Product product, const Spread& spread) {
  const auto found =
      std::ranges::find(product.factors, spread.mean, [](Expr factor) { return centred(factor); });
  if (found == product.factors.end() || !is_moderate(product.coefficient)) return std::nullopt;
  const std::optional<Expr> standard = normalized_about(spread.mean, spread.epsilon);
  if (!standard) return std::nullopt;
  product.take(*found);
  const Expr result = product.times(*standard);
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
    const Expr mean = spread->mean;
    const Expr x = mean.operand(0);
    const auto take = [&](Expr other, double sign) {
      return std::erase_if(sum.terms, [&](Product term) {
               return term.take(scale) && term.only(sign) == other;
             }) == 1;
    };
    if (take(x, 1) && take(mean, -1)) return (x - mean) * scale;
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
