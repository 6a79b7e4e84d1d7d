// Products and sums with their association, order and scalar factors taken out, so that a rewrite
// matches every spelling of a formula.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Whether a model's constant is `wanted`, rounded to float.
bool is_close(double value, double wanted);

/// Whether constants that have been gathered into `number` may be applied at once, and in another
/// place than the model's, without coming near the ends of float's range.
bool is_moderate(double number);

struct Product {
  double coefficient = 1;
  Exprs factors;

  /// Looks through products that have no other reader.
  explicit Product(Expr value);
  /// Removes one `factor`. False if there is none.
  bool take(Expr factor);
  /// Multiplies by the factors of `value`, whatever its readers.
  void include(Expr value);
  /// `first` times the factors, without the coefficient.
  Expr times(Expr first) const;
  /// The only factor, if the coefficient is `wanted`.
  std::optional<Expr> only(double wanted) const;
};

struct Sum {
  double constant = 0;
  std::vector<Product> terms;

  /// Looks through sums that have no other reader.
  explicit Sum(Expr value);
};

}  // namespace tfc
