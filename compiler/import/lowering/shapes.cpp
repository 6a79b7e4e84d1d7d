// Shapes and the arithmetic on them, all of which is done at compile time, and the ops that only
// give a tensor another shape.

#include <algorithm>
#include <cmath>

#include "compiler/import/lowering/formulas.hpp"
#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

Expr vector_of(NodeContext& node, DType dtype, const Ints& values) {
  return constant(node.graph(), {dtype, {std::ssize(values)}}, values);
}

Exprs lower_shape(NodeContext& node) {
  Exprs shapes;
  for (const Expr x : node.inputs())
    shapes.push_back(vector_of(node, node.dtype("out_type", DType::I32), x.shape()));
  return shapes;
}

Exprs lower_size(NodeContext& node) {
  const Int value = node.op() == "Rank" ? node.input(0).rank() : node.input(0).count();
  return {constant(node.graph(), {node.dtype("out_type", DType::I32), {}}, Ints{value})};
}

Exprs lower_reshape(NodeContext& node) {
  const Expr x = node.input(0);
  Shape shape = node.known_ints(1);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    const Shape written = shape;
    *open = 1;
    check_type({x.dtype(), shape});
    // Where both have an empty dimension, TensorFlow compares the others.
    const auto nonzero = [](Shape extents) {
      std::erase(extents, 0);
      return product(extents);
    };
    const Int known = nonzero(shape);
    const Int total = product(shape) == 0 ? nonzero(x.shape()) : x.count();
    if (total % known != 0)
      fail("cannot reshape {} to {}; check the shapes given with --input", to_string(x.shape()),
           to_string(written));
    *open = total / known;
  }
  return {reshape(x, shape)};
}

Exprs lower_expand_dims(NodeContext& node) {
  Shape shape = node.input(0).shape();
  shape.insert(shape.begin() + dimension_of(node.known_int(1), std::ssize(shape) + 1), 1);
  return {reshape(node.input(0), shape)};
}

Exprs lower_squeeze(NodeContext& node) {
  const Expr x = node.input(0);
  Ints dims = node.attribute("squeeze_dims").ints;
  for (Int& dim : dims) {
    dim = dimension_of(dim, x.rank());
    require(x.shape()[dim] == 1, "dimension {} has extent {}, not 1", dim, x.shape()[dim]);
  }
  Shape shape;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (dims.empty() ? x.shape()[dim] != 1 : !std::ranges::contains(dims, dim))
      shape.push_back(x.shape()[dim]);
  }
  return {reshape(x, shape)};
}

Exprs lower_range(NodeContext& node) {
  const auto number = [&](Int index) { return reshape(node.known(index), {}); };
  const DType wide = is_float(number(0).dtype()) ? number(0).dtype() : DType::I64;
  const double steps =
      (cast(number(1), wide) - cast(number(0), wide)).doubles()[0] / number(2).doubles()[0];
  require(steps >= 0 && steps < static_cast<double>(kMaxElements),
          "its step does not lead from its start to its limit");
  const auto count = static_cast<Int>(
      std::ceil(number(0).dtype() == DType::F32 ? static_cast<float>(steps) : steps));
  return {number(0) + cast(counting(node.graph(), count), number(0).dtype()) * number(2)};
}

std::array<Shape, 2> aligned_shapes(NodeContext& node) {
  std::array shapes = {node.known_ints(0), node.known_ints(1)};
  const std::size_t rank = std::max(shapes[0].size(), shapes[1].size());
  for (Shape& shape : shapes) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shapes;
}

Exprs lower_broadcast_args(NodeContext& node) {
  const auto [first, second] = aligned_shapes(node);
  return {vector_of(node, node.input(0).dtype(), broadcast_shapes(first, second))};
}

/// For each operand, the dimensions over which its gradient is summed.
Exprs lower_broadcast_gradient_args(NodeContext& node) {
  const std::array<Shape, 2> shapes = aligned_shapes(node);
  broadcast_shapes(shapes[0], shapes[1]);
  const bool are_equal = node.known_ints(0) == node.known_ints(1);
  Exprs results;
  for (const Shape& shape : shapes) {
    Ints dims = iota(std::ssize(shape));
    std::erase_if(dims, [&](Int dim) { return are_equal || shape[dim] != 1; });
    results.push_back(vector_of(node, node.input(0).dtype(), dims));
  }
  return results;
}

Exprs lower_concat_offset(NodeContext& node) {
  node.ignore({"shape_type"});
  Ints offset(node.known_ints(1).size());
  const Int axis = dimension_of(node.known_int(0), std::ssize(offset));
  Exprs offsets;
  for (Int index = 1; index < node.input_count(); ++index) {
    require(node.input(index).count() == std::ssize(offset), "its shapes differ in rank");
    offsets.push_back(vector_of(node, node.input(index).dtype(), offset));
    check_type({DType::I32, node.known_ints(index)});
    offset[axis] += node.known_ints(index)[axis];
  }
  return offsets;
}

/// The ends are exact.
Exprs lower_lin_space(NodeContext& node) {
  const Expr start = reshape(node.input(0), {1});
  const Expr stop = reshape(node.input(1), {1});
  const Int count = node.known_int(2);
  require(count > 0, "it needs a positive count");
  if (count == 1) return {start};
  return {concat({start + cast(counting(node.graph(), count - 1), start.dtype()) *
                              ((stop - start) / (count - 1)),
                  stop},
                 0)};
}

}  // namespace

OpFamily shape_ops() {
  return {"Shapes",
          {
              {{"Shape", "ShapeN"}, lower_shape},
              {{"Size", "Rank"}, lower_size},
              {{"Reshape"}, lower_reshape},
              {{"ExpandDims"}, lower_expand_dims},
              {{"Squeeze"}, lower_squeeze},
              {{"Range"}, lower_range},
              {{"BroadcastArgs"}, lower_broadcast_args},
              {{"BroadcastGradientArgs"}, lower_broadcast_gradient_args},
              {{"ConcatOffset"}, lower_concat_offset},
              {{"LinSpace"}, lower_lin_space},
          }};
}

}  // namespace tfc::tf
