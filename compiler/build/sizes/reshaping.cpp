#include "compiler/build/sizes/reshaping.hpp"

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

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
    const bool is_plain = has_open || size_in(*extent) || range_of(scope, *extent).least >= 0;
    shape.push_back(extent == implied  ? Dim(-1)
                    : size_in(*extent) ? *size_in(*extent)
                                       : size_up_to(scope, is_plain ? *extent : resolved(*extent),
                                                    filled_count.most(), misfit));
  }
  shape = completed(shape, x.shape());
  if (implied != extents.end())
    check_all(equal(resolved(*implied), shape[implied - extents.begin()]), misfit);
  return reshape(x, shape);
}

}  // namespace tfc
