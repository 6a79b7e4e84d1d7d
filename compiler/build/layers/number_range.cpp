#include "compiler/build/layers/number_range.hpp"

#include <cmath>
#include <optional>
#include <tuple>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

/// The scalar as an int64, if it is known to be a whole number. A float must be so small that
/// neither it nor the difference of two such is rounded.
std::optional<Expr> as_whole(Expr x) {
  if (is_integer(x.dtype())) return cast(x, DType::I64);
  const Int most = Int{1} << fraction_bits_of(x.dtype());
  if (x.is(Function::Cast) && x.operand(0).as<Sizes>() != nullptr) {
    const Dim size = size_in(x.operand(0)).value();
    if (-most <= size.least() && size.most() <= most) return cast(x.operand(0), DType::I64);
  }
  const std::optional<double> value = x.scalar();
  const bool is_whole =
      value && std::abs(*value) <= static_cast<double>(most) && *value == std::floor(*value);
  return is_whole ? std::optional(cast(x, DType::I64)) : std::nullopt;
}

/// How many steps lead from `start` to `limit`, as an int64. It is negative if none do.
Expr step_count(Expr start, Expr limit, Expr step) {
  const auto [first, last, stride] = std::tuple(as_whole(start), as_whole(limit), as_whole(step));
  if (!first || !last || !stride) {
    const Expr steps = (limit - start) / step;
    constexpr auto kMost = static_cast<double>(kMaxElements);
    return cast(select(is_within(steps, 0, kMost), apply(Function::Ceil, {steps}), -1), DType::I64);
  }
  const std::optional<Dim> known = known_distance(*first, *last);
  const Expr distance = known                  ? size_scalar(start.graph(), *known)
                        : first->scalar() == 0 ? *last
                                               : *last - *first;
  if (stride->scalar() == 1) return distance;
  const Expr ahead = distance * apply(Function::Sign, {*stride});
  const Expr length = maximum(apply(Function::Abs, {*stride}), 1);
  return select(less(ahead, 0), -1, binary(Function::FloorDiv, ahead + length - 1, length));
}

}  // namespace

Expr number_range(Scope& scope, Expr start, Expr limit, Expr step) {
  const Expr steps = step_count(start, limit, step);
  if (step.scalar().value_or(0) == 0 || range_of(scope, steps).least < 0) {
    check_all(both(less_equal(0, steps), negated(equal(step, 0))),
              "its step does not lead from its start to its limit");
  }
  const Expr places = cast(counting(scope.graph(), measured_size(scope, steps)), start.dtype());
  return start.scalar() == 0 && step.scalar() == 1 ? places : start + places * step;
}

}  // namespace tfc
