#include "compiler/build/sizes/reshaping.hpp"

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// `count` as it is, which keeps the reshape a view, unless a plainer form of it is worth a copy.
Dim count_to_divide(const Scope& scope, Dim count, Dim divisor) {
  const Dim plain = scope.sizes().plainest(count);
  const auto divides = [&](Dim dividend) {
    return !divisor.is(0) && scope.graph().sizes().rescaled(dividend, divisor, 1).has_value();
  };
  if (plain == count || !divides(plain)) return count;
  return divides(count) && !SizeFormula(count).divides_by_a_size() ? count : plain;
}

}  // namespace

Dim nonzero_product(Dims shape) {
  for (Dim& extent : shape) extent = greatest_of(extent, 1);
  return product(shape);
}

Dims completed(Scope& scope, Dims shape, const Dims& source) {
  const auto open = std::ranges::find(shape, Dim(-1));
  if (open == shape.end()) return shape;
  const std::string misfit =
      text("cannot reshape {} to {}; check the shapes given with --input", source, shape);
  *open = 1;
  check_type({DType::Bool, shape});
  const Dim known = product(shape);
  const Dim total = count_to_divide(scope, product(source), known);
  Dim extent = total / known;
  const bool is_exact = extent * known == total;
  if (known.least() <= 0) {
    // Where the new shape is empty, TensorFlow divides the extents that are not 0.
    const Dim if_empty = nonzero_product(source) / nonzero_product(shape);
    extent = is_exact ? if_empty + is_positive(known) * (extent - if_empty)
                      : extent + least_of(if_empty, (1 - is_positive(known)) * if_empty.most());
  }
  const Dim count = extent * known;
  require(may_equal(count, total), "{}", misfit);
  // Without these two, each reshape would multiply the slack in the bound of the one before.
  if (count != total && count.varies()) {
    scope.graph().sizes().bound_above(count, total.most());
    scope.sizes().note_equal(count, total);
  }
  *open = extent;
  return shape;
}

bool may_be_open(const Scope& scope, Expr extent) {
  return !size_in(extent) && range_of(scope, extent).least < 0;
}

Expr unless_open(const Scope& scope, Expr extent, Expr meaning) {
  if (extent.scalar() == -1) return meaning;
  return may_be_open(scope, extent) ? select(equal(extent, -1), meaning, extent) : extent;
}

Expr reshape_by_data(Scope& scope, Expr x, const Exprs& extents) {
  const std::string misfit =
      text("cannot reshape {} to the shape that it is given", to_string(x.shape()));
  const Dim count = x.count();
  // As in `completed`, an empty dimension of the new shape makes all empty ones count as 1.
  const Dim filled_count = count.least() > 0 ? count : nonzero_product(x.shape());
  Expr known = size_scalar(scope.graph(), 1);
  Expr is_empty = size_scalar(scope.graph(), 0, DType::Bool);
  for (const Expr extent : extents) {
    known = known * maximum(extent, 1);
    is_empty = either(is_empty, equal(extent, 0));
  }
  const Expr total =
      select(is_empty, size_scalar(scope.graph(), filled_count), size_scalar(scope.graph(), count));
  const auto resolved = [&](Expr extent) {
    return select(equal(extent, -1), total / known, extent);
  };

  // Unless the tensor may be empty, one extent follows from the others.
  const bool has_open = std::ranges::contains(extents, -1, &Expr::scalar);
  const auto implied =
      has_open || count.least() == 0
          ? extents.end()
          : std::ranges::find_if(extents, [](Expr extent) { return !size_in(extent); });
  Dims shape;
  for (auto extent = extents.begin(); extent != extents.end(); ++extent) {
    const bool is_plain = has_open || !may_be_open(scope, *extent);
    shape.push_back(extent == implied  ? Dim(-1)
                    : size_in(*extent) ? *size_in(*extent)
                                       : size_up_to(scope, is_plain ? *extent : resolved(*extent),
                                                    filled_count.most(), misfit));
  }
  shape = completed(scope, shape, x.shape());
  if (implied != extents.end())
    check_all(equal(resolved(*implied), shape[implied - extents.begin()]), misfit);
  return reshape(x, shape);
}

}  // namespace tfc
