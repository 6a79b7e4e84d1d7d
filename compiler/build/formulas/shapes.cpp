#include "compiler/build/formulas/shapes.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "support/failure.hpp"

namespace tfc {

Shape dims_of(Expr x, Int begin, Int end) {
  const auto at = [&](Int dim) {
    return x.shape().begin() + std::clamp<Int>(dim < 0 ? dim + x.rank() : dim, 0, x.rank());
  };
  return {at(begin), std::max(at(begin), at(end))};
}

Shape joined(Shape first, const Shape& second) {
  first.append_range(second);
  return first;
}

Size nonzero_product(Shape shape) {
  for (Int& extent : shape) extent = greatest_of(extent, 1);
  return product(shape);
}

Shape completed(Shape shape, const Shape& source) {
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end()) return shape;
  const std::string misfit = text("cannot reshape {} to {}; check the shapes given with --input",
                                  to_string(source), to_string(shape));
  *open = 1;
  check_type({DType::Bool, shape});
  const Size known = product(shape);
  const Size total = product(source);
  Size extent = total / known;
  if (known.least() <= 0) {
    // Where the new shape is empty, TensorFlow divides the extents that are not 0.
    const Size if_empty = nonzero_product(source) / nonzero_product(shape);
    extent = if_empty + is_positive(known) * (extent - if_empty);
  }
  require(may_equal(extent * known, total), "{}", misfit);
  *open = extent;
  return shape;
}

Expr without_dims(Expr x, const Ints& dims) {
  Shape shape;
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
  Slice op{.start = Ints(x.rank()), .step = Ints(x.rank(), 1), .shape = x.shape()};
  for (const Int dim : dims) {
    op.start[dim] = Size(x.shape()[dim]) - 1;
    op.step[dim] = -1;
  }
  return slice(x, op);
}

Expr pad_along(Expr x, Int axis, Int before, Int after, double fill) {
  Pad op{.before = Ints(x.rank()), .after = Ints(x.rank())};
  op.before[axis] = before;
  op.after[axis] = after;
  return pad(x, op, filled(x, {}, fill));
}

Expr fitted(Expr x, const Shape& shape) {
  Slice part{.start = Ints(x.rank()), .step = Ints(x.rank(), 1)};
  Pad rest{.before = Ints(x.rank())};
  for (const auto [has, wanted] : std::views::zip(x.shape(), shape)) {
    part.shape.push_back(least_of(has, wanted));
    rest.after.push_back(Size(wanted) - part.shape.back());
  }
  return pad(slice(x, part), rest, filled(x, {}, 0));
}

Expr fitted(Expr x, Int axis, Int extent) {
  Shape shape = x.shape();
  shape[dimension_of(axis, x.rank())] = extent;
  return fitted(x, shape);
}

Expr delayed(Expr x, Int distance, double fill) {
  const Int last = x.rank() - 1;
  const Size moved = least_of(distance, x.shape()[last]);
  return pad_along(slice_along(x, last, 0, x.shape()[last] - moved), last, moved, 0, fill);
}

}  // namespace tfc
