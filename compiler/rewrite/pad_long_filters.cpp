// Convolution(x, w) with padding along the width  →  Convolution(Pad(x), w) with none
//
// The sizes of x vary, so oneDNN will not run it. The generated kernel has code of its own for each
// tile that meets the padding, and refuses a filter so long that there are many.

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> pad_long_filters(Expr value) {
  constexpr Int kMostPixelsInPadding = 32;
  const auto* op = value.as<Convolution>();
  if (op == nullptr || !op->padding.empty()) return std::nullopt;
  const Expr x = value.operand(0);
  SymbolicWindow window = op->window;
  SymbolicWindowAxis& width = window.back();
  if (!x.shape().varies() || !may_skip_zeros(value.operand(1)) ||
      width.size <= kMostPixelsInPadding ||
      (width.pad_before + width.pad_after).most() <= kMostPixelsInPadding * width.stride)
    return std::nullopt;
  const Int axis = x.rank() - 2;
  Pad margins{.before = Dims(x.rank()), .after = Dims(x.rank())};
  margins.before[axis] = std::exchange(width.pad_before, 0);
  margins.after[axis] = std::exchange(width.pad_after, 0);
  const Expr padded = pad(x, margins);
  width.input = padded.shape()[axis];
  return convolve_again(value, padded, window);
}

}  // namespace tfc
