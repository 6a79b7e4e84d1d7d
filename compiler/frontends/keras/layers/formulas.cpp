#include "compiler/frontends/keras/layers/formulas.hpp"

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"

namespace tfc::keras {

Expr times_matrix(Expr x, Expr matrix) {
  if (x.rank() == 1) return flattened(times_matrix(with_rank(x, 2), matrix));
  return make(MatMul{}, {x, with_rank(matrix, x.rank())});
}

Expr with_axis(Expr x, Int axis) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + dimension_of(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Expr moved_axis(Expr x, Int from, Int to) {
  Ints order = iota(x.rank());
  from = dimension_of(from, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + dimension_of(to, x.rank()), from);
  return transpose(x, order);
}

Expr repeated_along(Expr x, Int axis, Dim times) {
  Dims merged = x.shape();
  Dims spread = merged;
  spread.insert(spread.begin() + axis + 1, times);
  const Expr copies = broadcast_to(with_axis(x, axis + 1), spread);
  merged[axis] *= times;
  return reshape(copies, merged);
}

Expr tensor_product(Expr left, Expr right, const Ints& left_axes, const Ints& right_axes) {
  const auto others = [](Expr x, const Ints& axes) {
    Ints rest = iota(x.rank());
    std::erase_if(rest, [&](Int dim) { return std::ranges::contains(axes, dim); });
    return rest;
  };
  Ints left_order = others(left, left_axes);
  const Dims rows = extents_along(left, left_order);
  const Dims columns = extents_along(right, others(right, right_axes));
  left_order.append_range(left_axes);
  Ints right_order = right_axes;
  right_order.append_range(others(right, right_axes));
  const Expr stacked =
      reshape(transpose(left, left_order), joined(rows, {product(extents_along(left, left_axes))}));
  const Expr matrix = reshape(transpose(right, right_order),
                              {product(extents_along(right, right_axes)), product(columns)});
  return reshape(times_matrix(stacked, matrix), joined(rows, columns));
}

Dims extents_along(Expr x, const Ints& axes) { return permuted(x.shape(), axes); }

Expr placed_along(Expr values, Expr x, const Ints& axes) {
  Dims shape(x.rank(), 1);
  for (const Int axis : axes) shape[axis] = x.shape()[axis];
  return reshape(values, shape);
}

Expr standardized(Expr x, const Ints& axes, double epsilon) {
  const Expr centred = x - reduce(x, Reduction::Mean, axes);
  return over_root_mean_square(centred, axes, epsilon);
}

Expr over_root_mean_square(Expr x, const Ints& axes, double epsilon) {
  const Expr mean_square = reduce(apply(Function::Square, {x}), Reduction::Mean, axes);
  return x * apply(Function::Rsqrt, {mean_square + epsilon});
}

Expr over_length(Expr x, const Ints& axes, double least_square) {
  const Expr square = reduce(apply(Function::Square, {x}), Reduction::Sum, axes);
  return x * apply(Function::Rsqrt, {maximum(square, least_square)});
}

}  // namespace tfc::keras
