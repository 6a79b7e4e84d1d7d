#include "compiler/build/layers/repetition.hpp"

#include <utility>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "support/failure.hpp"

namespace tfc {

Expr tile(Expr x, const Dims& multiples) {
  require(std::ssize(multiples) == x.rank(), "it needs one multiple for each dimension");

  Dims once;
  Dims repeated;
  Dims merged;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (!multiples[dim].is(1)) {
      once.push_back(1);
      repeated.push_back(multiples[dim]);
    }
    if (multiples[dim].is(1) || !x.shape()[dim].is(1)) {
      once.push_back(x.shape()[dim]);
      repeated.push_back(x.shape()[dim]);
    }
    check_type({x.dtype(), {multiples[dim], x.shape()[dim]}});
    merged.push_back(multiples[dim] * x.shape()[dim]);
  }
  return reshape(broadcast_to(reshape(x, once), repeated), merged);
}

Expr one_hot_flags(Expr labels, Dim depth, Int axis) {
  // Only int32 is compared in generated code.
  const DType dtype = std::in_range<std::int32_t>(depth.most()) ? DType::I32 : DType::I64;
  const Expr indices = cast(clamped(cast(labels, DType::I64), -1, depth), dtype);
  axis = dimension_of(axis, indices.rank() + 1);
  Dims shape = indices.shape();
  shape.insert(shape.begin() + axis, 1);
  const Expr classes = cast(counting(labels.graph(), depth, indices.rank() - axis), dtype);
  return equal(reshape(indices, shape), classes);
}

}  // namespace tfc
