#include "compiler/build/layers/split.hpp"

#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

Size total_size(const Ints& sizes) {
  Size total;
  for (const Size size : sizes) {
    require(-1 <= size.most() && size.most() <= kMaxElements - total.most(),
            "a size of {} is out of range", to_string(size));
    total = total + size;
  }
  return total;
}

std::string misfit_of_parts(Size extent) {
  return text("its parts do not add up to an extent of {}", to_string(extent));
}

Exprs split_along(Expr x, Int axis, const Ints& sizes) {
  check_equal(x.graph(), total_size(sizes), x.shape()[axis], misfit_of_parts(x.shape()[axis]));
  Exprs parts;
  for (Size start; const Int size : sizes) {
    parts.push_back(slice_along(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

}  // namespace tfc
