#include <algorithm>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Lowering over_axes(const std::function<Expr(Expr, const Ints&)>& formula) {
  return [formula](NodeContext& node) -> Exprs {
    const Expr x = node.input(0);
    Ints axes = node.known_ints(1);
    for (Int& axis : axes) axis = dimension_of(axis, x.rank());
    const Expr result = formula(x, axes);
    return {node.flag("keep_dims") ? result : without_dims(result, axes)};
  };
}

Lowering as(Reduction reduction) {
  return over_axes([reduction](Expr x, const Ints& axes) {
    const auto reduced = [&](Expr part) { return reduce(part, reduction, axes); };
    return reduction == Reduction::Sum || reduction == Reduction::Mean ? linearly(x, reduced)
                                                                       : reduced(x);
  });
}

Expr euclidean_norm(Expr x, const Ints& axes) {
  const Expr squares =
      is_complex(x) ? ComplexParts::of(x).squared_magnitude() : apply(Function::Square, {x});
  const Expr sum = reduce(squares, Reduction::Sum, axes);
  return convert(apply(Function::Sqrt, {is_float(sum.dtype()) ? sum : cast(sum, DType::F64)}),
                 x.dtype());
}

/// The least index at which the extreme value lies. NaN never wins, unless nothing else is there.
Exprs lower_arg_extreme(NodeContext& node) {
  Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(1), x.rank());
  const Size extent = x.shape()[axis];
  check_at_most(node.graph(), 1, extent, "the axis is empty");
  const bool is_max = node.op() == "ArgMax";
  if (is_float(x.dtype()))
    x = select(apply(Function::IsNan, {x}),
               (is_max ? -1 : 1) * std::numeric_limits<double>::infinity(), x);
  const DType dtype = node.dtype("output_type", DType::I64);
  if (axis == x.rank() - 1 && (is_max || is_float(x.dtype())))
    return {without_dims(cast(make(Sort{.count = 1}, {is_max ? x : -x}), dtype), {axis})};
  // Floats have the fastest reductions, and hold positions up to here.
  constexpr Int kMostInFloat = Int{1} << 24;
  const Expr positions = cast(counting(node.graph(), extent, x.rank() - 1 - axis),
                              extent.most() <= kMostInFloat ? DType::F32 : DType::I64);
  const Expr is_extreme = equal(x, reduce(x, is_max ? Reduction::Max : Reduction::Min, {axis}));
  const Expr indices = select(is_extreme, positions, extent - 1);
  return {without_dims(cast(reduce(indices, Reduction::Min, {axis}), dtype), {axis})};
}

Exprs lower_l2_loss(NodeContext& node) {
  const Expr x = node.input(0);
  return {reshape(reduce(apply(Function::Square, {x}), Reduction::Sum, iota(x.rank())), {}) * 0.5};
}

}  // namespace

OpFamily reduction_ops() {
  return {"Reductions", all_following_sizes({
                            {{"Sum"}, as(Reduction::Sum)},
                            {{"Mean"}, as(Reduction::Mean)},
                            {{"Prod"}, as(Reduction::Product)},
                            {{"Max", "Any"}, as(Reduction::Max)},
                            {{"Min", "All"}, as(Reduction::Min)},
                            {{"ArgMax", "ArgMin"}, lower_arg_extreme},
                            {{"EuclideanNorm"}, over_axes(euclidean_norm)},
                            {{"L2Loss"}, lower_l2_loss},
                        })};
}

}  // namespace tfc::tf
