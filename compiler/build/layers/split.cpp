#include "compiler/build/layers/split.hpp"

#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

Dim total_size(const Dims& sizes) {
  Dim total;
  for (const Dim size : sizes) {
    require(-1 <= size.most() && size.most() <= kMaxElements - total.most(),
            "a size of {} is out of range", to_string(size));
    total += size;
  }
  return total;
}

std::string misfit_of_parts(Dim extent) {
  return text("its parts do not add up to an extent of {}", to_string(extent));
}

Exprs split_along(Expr x, Int axis, const Dims& sizes) {
  check_equal(x.graph(), total_size(sizes), x.shape()[axis], misfit_of_parts(x.shape()[axis]));
  Exprs parts;
  for (Dim start; const Dim size : sizes) {
    parts.push_back(slice_along(x, axis, start, size));
    start += size;
  }
  return parts;
}

}  // namespace tfc
