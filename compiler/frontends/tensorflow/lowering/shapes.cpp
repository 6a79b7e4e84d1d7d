// Shapes and the arithmetic on them, and the ops that only give a tensor another shape.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/number_range.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_shape(NodeContext& node) {
  Exprs shapes;
  for (const Int index : iota(node.input_count())) {
    const auto* variants = std::get_if<Variants>(&node.datum(index));
    const Dims shape = variants != nullptr ? variants->shape() : node.input(index).shape();
    shapes.push_back(integers(node.graph(), shape, node.dtype("out_type", DType::I32)));
  }
  return shapes;
}

Exprs lower_size(NodeContext& node, Dim (*measure)(Expr)) {
  const Dim value = measure(node.input(0));
  return {size_scalar(node.graph(), value, node.dtype("out_type", DType::I32))};
}

Exprs lower_reshape(NodeContext& node) {
  const Expr x = node.input(0);
  if (!node.input(1).is_constant()) {
    const Exprs extents = elements_of(node.input(1));
    if (!std::ranges::all_of(extents, [](Expr extent) { return size_in(extent).has_value(); }))
      return {reshape_by_data(node.scope(), x, extents)};
  }
  return {reshape(x, completed(node.scope(), node.sizes(1), x.shape()))};
}

Exprs lower_expand_dims(NodeContext& node) {
  Dims shape = node.input(0).shape();
  shape.insert(shape.begin() + dimension_of(node.known_int(1), std::ssize(shape) + 1), 1);
  return {reshape(node.input(0), shape)};
}

Exprs lower_squeeze(NodeContext& node) {
  const Expr x = node.input(0);
  Ints dims = node.attribute("squeeze_dims").ints;
  for (Int& dim : dims) {
    dim = dimension_of(dim, x.rank());
    check_equal(node.graph(), x.shape()[dim], 1,
                text("dimension {} has extent {}, not 1", dim, to_string(x.shape()[dim])));
  }
  Dims shape;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Dim extent = x.shape()[dim];
    require(
        !dims.empty() || !extent.varies() || !may_equal(extent, 1),
        "the rank of its result depends on whether dimension {} of {} is 1; save the model with "
        "an axis for this squeeze, or give a range without 1",
        dim, to_string(x.shape()));
    if (dims.empty() ? !extent.is(1) : !std::ranges::contains(dims, dim)) shape.push_back(extent);
  }
  return {reshape(x, shape)};
}

Exprs lower_range(NodeContext& node) {
  const auto number = [&](Int index) { return reshape(node.input(index), {}); };
  const auto [start, step] = std::pair(number(0), number(2));
  return {number_range(node.scope(), start, number(1), step)};
}

std::array<Dims, 2> aligned_shapes(NodeContext& node) {
  std::array<Dims, 2> shapes = {node.known_ints(0), node.known_ints(1)};
  const std::size_t rank = std::max(shapes[0].size(), shapes[1].size());
  for (Dims& shape : shapes) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shapes;
}

Exprs lower_broadcast_args(NodeContext& node) {
  expect_fixed({node.input(0).count(), node.input(1).count()}, "a rank");
  const Dim rank = greatest_of(node.input(0).count(), node.input(1).count());
  const auto aligned = [&](Expr shape) {
    return pad_along(flattened(shape), 0, rank - shape.count(), 0, 1);
  };
  const Expr first = aligned(node.input(0));
  const Expr second = aligned(node.input(1));
  const Expr common = select(equal(first, 1), second, first);
  check_all(either(equal(second, common), equal(second, 1)), "its shapes do not broadcast");
  return {common};
}

/// For each operand, the dimensions over which its gradient is summed.
Exprs lower_broadcast_gradient_args(NodeContext& node) {
  const std::array<Dims, 2> shapes = aligned_shapes(node);
  broadcast_shapes(shapes[0], shapes[1]);
  const bool are_equal = node.known_ints(0) == node.known_ints(1);
  Exprs results;
  for (const Dims& shape : shapes) {
    Ints dims = iota(std::ssize(shape));
    std::erase_if(dims, [&](Int dim) { return are_equal || !shape[dim].is(1); });
    results.push_back(integers(node.graph(), dims, node.input(0).dtype()));
  }
  return results;
}

Exprs lower_concat_offset(NodeContext& node) {
  Ints offset(node.known_ints(1).size());
  const Int axis = dimension_of(node.known_int(0), std::ssize(offset));
  Exprs offsets;
  for (Int index = 1; index < node.input_count(); ++index) {
    require(node.input(index).count().is(std::ssize(offset)), "its shapes differ in rank");
    offsets.push_back(integers(node.graph(), offset, node.input(index).dtype()));
    check_type({DType::I32, node.known_ints(index)});
    offset[axis] += node.known_ints(index)[axis];
  }
  return offsets;
}

/// The ends are exact.
Exprs lower_lin_space(NodeContext& node) {
  const Expr start = reshape(node.input(0), {1});
  const Expr stop = reshape(node.input(1), {1});
  const Dim count = node.size(2);
  check_at_most(node.graph(), 1, count, "it needs a positive count");
  const Expr places = counting(node.graph(), count);
  const Expr between =
      start + cast(places, start.dtype()) * ((stop - start) / greatest_of(count - 1, 1));
  return {select(equal(places, 0), start, select(equal(places, count - 1), stop, between))};
}

}  // namespace

OpFamily shape_ops() {
  std::vector<OpRow> rows = {
      {{"Shape"}, lower_shape, {.input_dtypes = "T"}},
      {{"ShapeN"}, lower_shape, {.list_length = "N", .ignored = "N"}},
      {{"Size"},
       with(
           lower_size, +[](Expr x) { return x.count(); })},
      {{"Rank"},
       with(
           lower_size, +[](Expr x) { return Dim(x.rank()); })},
      {{"Reshape"},
       lower_reshape,
       {.ignored = "Tshape", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"ExpandDims"},
       lower_expand_dims,
       {.ignored = "Tdim", .input_dtypes = "T", .result_dtypes = "T"}},
      {{"Squeeze"}, lower_squeeze, {.input_dtypes = "T", .result_dtypes = "T"}},
      {{"Range"}, lower_range, {.ignored = "Tidx"}},
      {{"BroadcastArgs"}, lower_broadcast_args},
      {{"BroadcastGradientArgs"}, lower_broadcast_gradient_args, {.outputs = "r0 r1"}},
      {{"ConcatOffset"}, lower_concat_offset, {.list_length = "N", .ignored = "N shape_type"}},
      {{"LinSpace"}, lower_lin_space, {.ignored = "Tidx"}},
  };
  return {.title = "Shapes",
          .rows = all_following_sizes(std::move(rows), {"BroadcastGradientArgs", "ConcatOffset"})};
}

}  // namespace tfc::tf
