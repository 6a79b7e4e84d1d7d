// Convolution(x, w) with padding along the width  →  Convolution(Pad(x), w) with none
//
// The sizes of x vary, so oneDNN will not run it. The generated kernel has code of its own for each
// tile that meets the padding, and refuses a filter so long or so dilated that there are many.

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// The code at the edges grows with the pixels that meet the padding, times the taps.
bool has_much_code_at_edges(const SymbolicWindowAxis& width, const Dims& filter) {
  const bool is_depthwise = filter.end()[-1].is(1) && filter.end()[-3].is(1);
  const Int pixels = (width.pad_before + width.pad_after).most() / width.stride;
  return pixels * width.size > (is_depthwise ? 4096 : 400);
}

}  // namespace

std::optional<Expr> pad_long_filters(Expr value) {
  const auto* op = value.as<Convolution>();
  if (op == nullptr || !op->padding.empty()) return std::nullopt;
  const Expr x = value.operand(0);
  SymbolicWindow window = op->window;
  SymbolicWindowAxis& width = window.back();
  const Expr filter = value.operand(1);
  if (!x.shape().varies() || !has_much_code_at_edges(width, filter.shape()) ||
      !may_skip_zeros(filter))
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
