#include "compiler/build/layers/reductions.hpp"

#include <limits>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {

Expr euclidean_norm(Expr x, const Ints& axes) {
  const Expr squares =
      is_complex(x) ? ComplexParts::of(x).squared_magnitude() : apply(Function::Square, {x});
  const Expr sum = reduce(squares, Reduction::Sum, axes);
  return convert(apply(Function::Sqrt, {is_float(sum.dtype()) ? sum : cast(sum, DType::F64)}),
                 x.dtype());
}

Expr arg_extreme(Expr x, Int axis, Reduction extreme, DType dtype) {
  const Dim extent = x.shape()[axis];
  check_at_most(x.graph(), 1, extent, "the axis is empty");
  const bool is_max = extreme == Reduction::Max;
  if (is_float(x.dtype()))
    x = select(apply(Function::IsNan, {x}),
               (is_max ? -1 : 1) * std::numeric_limits<double>::infinity(), x);
  if (axis == x.rank() - 1 && (is_max || is_float(x.dtype())))
    return without_dims(cast(make(Sort{.count = 1}, {is_max ? x : -x}), dtype), {axis});
  // Floats have the fastest reductions, and hold positions up to here.
  constexpr Int kMostInFloat = Int{1} << 24;
  const Expr positions = cast(counting(x.graph(), extent, x.rank() - 1 - axis),
                              extent.most() <= kMostInFloat ? DType::F32 : DType::I64);
  const Expr is_extreme = equal(x, reduce(x, extreme, {axis}));
  const Expr indices = select(is_extreme, positions, extent - 1);
  return without_dims(cast(reduce(indices, Reduction::Min, {axis}), dtype), {axis});
}

}  // namespace tfc
