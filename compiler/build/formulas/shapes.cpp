#include "compiler/build/formulas/shapes.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "support/failure.hpp"

namespace tfc {

Dims dims_of(Expr x, Int begin, Int end) {
  const auto at = [&](Int dim) {
    return x.shape().begin() + std::clamp<Int>(dim < 0 ? dim + x.rank() : dim, 0, x.rank());
  };
  return {at(begin), std::max(at(begin), at(end))};
}

Dims joined(Dims first, const Dims& second) {
  first.append_range(second);
  return first;
}

Expr without_dims(Expr x, const Ints& dims) {
  Dims shape;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (!std::ranges::contains(dims, dim)) shape.push_back(x.shape()[dim]);
  }
  return reshape(x, shape);
}

Expr swapped(Expr x, Int first, Int second) {
  Ints order = iota(x.rank());
  std::swap(order[dimension_of(first, x.rank())], order[dimension_of(second, x.rank())]);
  return transpose(x, order);
}

Expr reversed(Expr x, const Ints& dims) {
  Slice op{.start = Dims(x.rank()), .step = Dims(x.rank(), 1), .shape = x.shape()};
  for (const Int dim : dims) {
    op.start[dim] = x.shape()[dim] - 1;
    op.step[dim] = -1;
  }
  return slice(x, op);
}

Expr pad_along(Expr x, Int axis, Dim before, Dim after, double fill) {
  Pad op{.before = Dims(x.rank()), .after = Dims(x.rank())};
  op.before[axis] = before;
  op.after[axis] = after;
  return pad(x, op, filled(x, {}, fill));
}

Expr fitted(Expr x, const Dims& shape) {
  Slice part{.start = Dims(x.rank()), .step = Dims(x.rank(), 1)};
  Pad rest{.before = Dims(x.rank())};
  for (const auto [has, wanted] : std::views::zip(x.shape(), shape)) {
    part.shape.push_back(least_of(has, wanted));
    rest.after.push_back(wanted - part.shape.back());
  }
  return pad(slice(x, part), rest, filled(x, {}, 0));
}

Expr fitted(Expr x, Int axis, Dim extent) {
  Dims shape = x.shape();
  shape[dimension_of(axis, x.rank())] = extent;
  return fitted(x, shape);
}

Expr delayed(Expr x, Dim distance, double fill) {
  const Int last = x.rank() - 1;
  const Dim moved = least_of(distance, x.shape()[last]);
  return pad_along(slice_along(x, last, 0, x.shape()[last] - moved), last, moved, 0, fill);
}

}  // namespace tfc
