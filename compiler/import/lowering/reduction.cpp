#include <algorithm>

#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

Expr without_dims(Expr x, const Ints& dims) {
  Shape shape;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (!std::ranges::contains(dims, dim)) shape.push_back(x.shape()[dim]);
  }
  return reshape(x, shape);
}

Lowering as(Reduction reduction) {
  return [reduction](NodeContext& node) -> Exprs {
    const Expr x = node.input(0);
    Ints axes = node.known_ints(1);
    for (Int& axis : axes) axis = dimension_of(axis, x.rank());
    const Expr result = reduce(x, reduction, axes);
    return {node.flag("keep_dims") ? result : without_dims(result, axes)};
  };
}

/// The least index at which the extreme value lies. NaN never wins, unless nothing else is there.
Exprs lower_arg_extreme(NodeContext& node) {
  Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(1), x.rank());
  const Int extent = x.shape()[axis];
  require(extent > 0, "the axis is empty");
  const bool is_max = node.op() == "ArgMax";
  if (is_float(x.dtype()))
    x = select(apply(Function::IsNan, {x}),
               (is_max ? -1 : 1) * std::numeric_limits<double>::infinity(), x);
  Type type{node.dtype("output_type", DType::I64), Shape(x.rank(), 1)};
  type.shape[axis] = extent;
  const Expr is_extreme = equal(x, reduce(x, is_max ? Reduction::Max : Reduction::Min, {axis}));
  const Expr indices = select(is_extreme, constant(node.graph(), type, iota(extent)),
                              static_cast<double>(extent - 1));
  return {without_dims(reduce(indices, Reduction::Min, {axis}), {axis})};
}

Exprs lower_l2_loss(NodeContext& node) {
  const Expr x = node.input(0);
  return {reshape(reduce(apply(Function::Square, {x}), Reduction::Sum, iota(x.rank())), {}) * 0.5};
}

}  // namespace

OpFamily reduction_ops() {
  return {"Reductions",
          {
              {{"Sum"}, as(Reduction::Sum)},
              {{"Mean"}, as(Reduction::Mean)},
              {{"Prod"}, as(Reduction::Product)},
              {{"Max", "Any"}, as(Reduction::Max)},
              {{"Min", "All"}, as(Reduction::Min)},
              {{"ArgMax", "ArgMin"}, lower_arg_extreme},
              {{"L2Loss"}, lower_l2_loss},
          }};
}

}  // namespace tfc::tf
