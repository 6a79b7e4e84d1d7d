#include "compiler/frontends/tensorflow/lowering/formulas.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "compiler/build/sizes/measuring.hpp"
#include "compiler/limits.hpp"

namespace tfc::tf {
namespace {

Expr strides_of(Graph& graph, const Shape& shape) {
  Ints strides;
  for (Int dim = 1; dim <= std::ssize(shape); ++dim)
    strides.push_back(product(std::span(shape).subspan(dim)));
  return integers(graph, strides);
}

}  // namespace

void check_table_size(Int entries) {
  require(entries >= 0, "a size is negative");
  check_limit(entries, kMaxFoldedBytes / 32, "entries in a table that is made at compile time");
}

void check_unrolled(Int times) { check_limit(times, Int{1} << 12, "repetitions within one op"); }

void expect_rank(Expr x, Int rank, std::string_view what) {
  if (x.rank() != rank)
    fail("its {} must have rank {}, not shape {}", what, rank, to_string(x.shape()));
}

void expect_fixed(const Ints& sizes, std::string_view what) {
  if (!varies(sizes)) return;
  fail(
      "{} varies ({}), and this op needs it fixed; give the input that it comes from one size with "
      "--input, or compile an --entry for each size",
      what, to_string(sizes));
}

Expr indices_at(NodeContext& node, Int index) {
  require(is_integer(node.input(index).dtype()), "input {} must hold integers", index);
  return cast(node.input(index), DType::I64);
}

Expr integers(Graph& graph, const Ints& values, DType dtype) {
  return size_tensor(graph, {dtype, {std::ssize(values)}}, values);
}

Expr counting(Graph& graph, Int count, Int trailing) {
  const Shape shape = joined({count}, Shape(trailing, 1));
  if (Size(count).varies()) {
    const Expr ones = broadcast_to(size_scalar(graph, 1), {count});
    return reshape(make(Scan{.reduction = Reduction::Sum}, {ones}) - 1, shape);
  }
  check_table_size(count);
  return constant(graph, {DType::I64, shape}, iota(count));
}

bool is_counting(Expr x) {
  if (x.is_constant()) return x.ints() == iota(x.count());
  const auto under_views = [](Expr view) {
    while (view.as<Reshape>() != nullptr || (view.is(Function::Cast) && size_of(view.dtype()) >= 4))
      view = view.operand(0);
    return view;
  };
  x = under_views(x);
  if (x.rank() != 1 || !x.is(Function::Sub) || x.operand(1).scalar() != 1) return false;
  const Expr sums = x.operand(0);
  if (sums.as<Scan>() == nullptr || sums.as<Scan>()->reduction != Reduction::Sum) return false;
  return sums.operand(0).as<Slice>() != nullptr && sums.operand(0).operand(0).scalar() == 1;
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

Expr outer_limit(Expr model, bool is_greatest) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  return is_float(model.dtype()) ? scalar_like(model, is_greatest ? kInfinite : -kInfinite)
                                 : finite_limit(model, is_greatest);
}

Expr without_nan_extremes(Expr updates, Update update) {
  if (!is_float(updates.dtype()) || (update != Update::Max && update != Update::Min))
    return updates;
  return select(apply(Function::IsNan, {updates}), outer_limit(updates, update == Update::Min),
                updates);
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

Exprs of_one_shape(Exprs tensors, const std::string& message) {
  Shape common = tensors[0].shape();
  for (const Expr tensor : tensors) {
    for (auto [chosen, own] : std::views::zip(common, tensor.shape()))
      chosen = is_tag(chosen) && !is_tag(own) ? own : chosen;
  }
  for (Expr& tensor : tensors) tensor = conformed(tensor, common, message);
  return tensors;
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

Expr positions_of(Scope& scope, Expr flags) {
  const Exprs found = add_op(Find{}, {flattened(flags)});
  return slice_along(found[0], 0, 0, measured_count(scope, found[1], flags.count()));
}

Expr ravelled(Expr positions, const Shape& shape) {
  if (shape.size() == 1) return positions;
  return reduce(positions * strides_of(positions.graph(), shape), Reduction::Sum,
                {positions.rank() - 1});
}

Expr unravelled(Expr indices, const Shape& shape) {
  const Expr column = reshape(indices, {indices.count(), 1});
  if (shape.size() == 1) return column;
  // With an extent of 0 there is no index to divide.
  Shape extents;
  for (const Int extent : shape) extents.push_back(greatest_of(extent, 1));
  Graph& graph = indices.graph();
  return binary(Function::FloorMod, column / strides_of(graph, extents), integers(graph, extents));
}

Expr search(Expr sorted, Expr values, bool passes_equal) {
  const Shape shape = joined(dims_of(sorted, 0, -1), dims_of(values, -1));
  return make(Search{.passes_equal = passes_equal},
              {sorted, conformed(values, shape, "it needs a sorted row for each row of values")});
}

Expr delayed(Expr x, Int distance, double fill) {
  const Int last = x.rank() - 1;
  const Size moved = least_of(distance, x.shape()[last]);
  return pad_along(slice_along(x, last, 0, x.shape()[last] - moved), last, moved, 0, fill);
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
