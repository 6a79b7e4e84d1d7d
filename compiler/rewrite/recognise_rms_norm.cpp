// With the mean over the last dimension:
//
//   x * Rsqrt(mean(x²) + ε) * ...,  x / Sqrt(mean(x²) + ε) * ...  →  RmsNorm(x) * ...

#include "compiler/rewrite/normal_form.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

struct RootMeanSquare {
  Expr x;
  float epsilon = 0;

  /// If `value` is `root` of (mean(x²) + ε).
  static std::optional<RootMeanSquare> of(Expr value, Function root) {
    if (!value.is(root) || !value.operand(0).is(Function::Add)) return std::nullopt;
    Exprs terms = value.operand(0).operands();
    if (terms[0].is_constant()) std::swap(terms[0], terms[1]);
    const auto* mean = terms[0].as<Reduce>();
    const std::optional<double> epsilon = terms[1].scalar();
    if (mean == nullptr || !epsilon || mean->reduction != Reduction::Mean ||
        mean->axes != Ints{value.rank() - 1})
      return std::nullopt;
    const Expr square = terms[0].operand(0);
    const bool is_square = square.is(Function::Square) ||
                           (square.is(Function::Mul) && square.operand(0) == square.operand(1));
    if (!is_square || square.shape().back().least() == 0) return std::nullopt;
    return RootMeanSquare{square.operand(0), static_cast<float>(*epsilon)};
  }

  /// `product` over the root, if it has x as a factor.
  std::optional<Expr> dividing(Product product) const {
    if (!product.take(x) || !is_moderate(product.coefficient)) return std::nullopt;
    const Expr result = product.times(make(Normalize{.epsilon = epsilon, .skips_mean = true}, {x}));
    return product.coefficient == 1 ? result : result * product.coefficient;
  }
};

}  // namespace

std::optional<Expr> recognise_rms_norm(Expr value) {
  if (value.dtype() != DType::F32) return std::nullopt;
  if (value.is(Function::Div)) {
    const auto root = RootMeanSquare::of(value.operand(1), Function::Sqrt);
    return root ? root->dividing(Product(value.operand(0))) : std::nullopt;
  }
  if (!value.is(Function::Mul)) return std::nullopt;
  Product product(value);
  for (const Expr factor : product.factors) {
    if (const auto root = RootMeanSquare::of(factor, Function::Rsqrt)) {
      product.take(factor);
      return root->dividing(product);
    }
  }
  return std::nullopt;
}

}  // namespace tfc
