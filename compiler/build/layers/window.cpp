#include "compiler/build/layers/window.hpp"

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

Expr as_result_of(const SymbolicWindow& window, Dim batch, Dim channels, Expr x) {
  Dims shape = {batch};
  for (const SymbolicWindowAxis& axis : window) shape.push_back(axis.output());
  shape.push_back(channels);
  return conformed(
      x, shape,
      text("expected a gradient of shape {}, not {}", to_string(shape), to_string(x.shape())));
}

Expr per_channel(Expr vector, Expr x) {
  const Dim channels = x.shape().back();
  if (vector.shape() == Dims{channels}) return vector;
  return conformed(vector, {channels},
                   text("a vector of shape {} does not fit {} channels", to_string(vector.shape()),
                        to_string(channels)));
}

Expr reduce_to_channels(Expr x, Reduction reduction) {
  return reduce(x, reduction, iota(x.rank() - 1));
}

SymbolicWindowAxis padded_axis(Graph& graph, SymbolicWindowAxis axis, Padding padding) {
  constexpr Interval kSensible{.begin = 1, .end = Int{1} << 30};
  require(kSensible.contains(axis.size) && kSensible.contains(axis.stride) &&
              kSensible.contains(axis.dilation),
          "window sizes, strides and dilations must be positive");
  require(std::min(axis.pad_before.fixed(), axis.pad_after.fixed()) >= 0 &&
              std::max(axis.pad_before.fixed(), axis.pad_after.fixed()) < kSensible.end,
          "its padding is out of range");
  const Dim input = axis.input;
  if (padding == Padding::kSame) {
    // The odd cell goes at the end.
    const Dim total =
        greatest_of(0, (ceil_div(input, axis.stride) - 1) * axis.stride + axis.reach() - input);
    axis.pad_before = total / 2;
    axis.pad_after = total - axis.pad_before;
  }
  check_at_most(
      graph, axis.reach() - 2 * axis.stride + 1, input + axis.pad_before + axis.pad_after,
      text("its window of {} does not fit an extent of {}; give a larger shape with --input",
           axis.reach(), to_string(input)));
  return axis;
}

Expr patches(Expr x, const SymbolicWindow& window) {
  for (Int dim = std::ssize(window); dim > 0; --dim) {
    const SymbolicWindowAxis& axis = window[dim - 1];
    check_unrolled(axis.size);
    const Expr padded = pad_along(x, dim, axis.pad_before, axis.pad_after);
    Exprs taps;
    for (Int tap = 0; tap < axis.size; ++tap)
      taps.push_back(slice_along(padded, dim, tap * axis.dilation, axis.output(), axis.stride));
    x = concat(taps, x.rank() - 1);
  }
  return x;
}

}  // namespace tfc
