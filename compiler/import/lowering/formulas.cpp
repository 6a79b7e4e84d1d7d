#include "compiler/import/lowering/formulas.hpp"

#include <algorithm>
#include <limits>

#include "compiler/limits.hpp"

namespace tfc::tf {

void check_table_size(Int entries) {
  require(entries >= 0, "a size is negative");
  check_limit(entries, kMaxFoldedBytes / 32, "entries in a table that is made at compile time");
}

void check_unrolled(Int times) { check_limit(times, Int{1} << 12, "repetitions within one op"); }

void expect_rank(Expr x, Int rank, std::string_view what) {
  if (x.rank() != rank)
    fail("its {} must have rank {}, not shape {}", what, rank, to_string(x.shape()));
}

Expr integers(Graph& graph, const Ints& values, DType dtype) {
  return constant(graph, {dtype, {std::ssize(values)}}, values);
}

Expr counting(Graph& graph, Int count, Int trailing) {
  check_table_size(count);
  return constant(graph, {DType::I64, joined({count}, Shape(trailing, 1))}, iota(count));
}

Expr filled(Expr model, const Shape& shape, double value) {
  check_type({model.dtype(), shape});
  if (model.dtype() != DType::C64) return broadcast_to(scalar_like(model, value), shape);
  const Expr parts = constant(model.graph(), {DType::F32, {2}}, std::array{value, 0.0});
  return broadcast_to(make(Bitcast{.dtype = DType::C64}, {parts}), shape);
}

Expr finite_limit(Expr model, bool is_greatest) {
  const DType dtype = model.dtype();
  if (is_float(dtype)) {
    const double greatest = dtype == DType::F16    ? 0x1.ffcp15
                            : dtype == DType::BF16 ? 0x1.fep127
                            : dtype == DType::F32  ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
    return scalar_like(model, is_greatest ? greatest : -greatest);
  }
  // The least value is the complement of the greatest, and a store keeps the low bits.
  const Int greatest =
      is_signed_integer(dtype)
          ? static_cast<Int>(UINT64_MAX >> static_cast<unsigned>(65 - 8 * size_of(dtype)))
          : -1;
  return constant(model.graph(), {dtype, {}}, Ints{is_greatest ? greatest : -1 - greatest});
}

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
    op.start[dim] = x.shape()[dim] - 1;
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

Expr scatter(Expr table, Int dims, Expr indices, Expr updates, const Scatter& op) {
  if (table.dtype() == DType::C64 && op.update == Update::Add) {
    const Bitcast to_pairs{.dtype = DType::F32};
    return make(Bitcast{.dtype = DType::C64},
                {scatter(make(to_pairs, {table}), dims, indices, make(to_pairs, {updates}), op)});
  }
  const Int width = product(dims_of(table, dims));
  const Expr rows = reshape(table, {product(dims_of(table, 0, dims)), width});
  if (indices.count() == 0) return table;
  return reshape(make(op, {rows, flattened(indices), reshape(updates, {indices.count(), width})}),
                 table.shape());
}

void check_all(Expr conditions, std::string message) {
  if (conditions.count() == 0) return;
  add_op(Check{.message = std::move(message)},
         {reduce(conditions, Reduction::Min, iota(conditions.rank()))});
}

}  // namespace tfc::tf
