// Reduce(x, axes)  →  Reduce(Reduce(x, the first run of adjacent axes), the others)
//
// x is float32 and large, and the axes have a kept dimension between them. A fast kernel takes one
// run, and the first shrinks x with whole rows at a time.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> split_reduction(Expr value) {
  constexpr Int kFewElements = 512;
  const auto* op = value.as<Reduce>();
  if (op == nullptr || op->sums != Sums::Alike || value.dtype() != DType::F32) return std::nullopt;
  const Expr x = value.operand(0);
  Ints first;
  Ints others;
  bool has_passed_first = false;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (x.shape()[dim].is(1)) continue;
    if (std::ranges::contains(op->axes, dim)) {
      (has_passed_first ? others : first).push_back(dim);
    } else {
      has_passed_first = !first.empty();
    }
  }
  if (others.empty() || is_fixed_within(x.count(), kFewElements - 1)) return std::nullopt;
  return reduce(reduce(x, op->reduction, first), op->reduction, others);
}

}  // namespace tfc
