#include "compiler/build/layers/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// TensorFlow multiplies the padding's zeros by the weights, where tfc's kernels skip them.
bool makes_nan_of_padding(const SymbolicWindow& window, Expr filter) {
  return filter.is_constant() && std::ranges::any_of(window, &SymbolicWindowAxis::may_be_padded) &&
         !std::ranges::all_of(filter.doubles(),
                              [](double weight) { return std::isfinite(weight); });
}

/// `image` with the zeros that `window` would pad it with. The window is left without padding.
Expr take_padding_from(SymbolicWindow& window, Expr image) {
  Pad margins{.before = Dims(image.rank()), .after = Dims(image.rank())};
  for (std::size_t i = 0; i < window.size(); ++i) {
    margins.before[i + 1] = std::exchange(window[i].pad_before, 0);
    margins.after[i + 1] = std::exchange(window[i].pad_after, 0);
  }
  const Expr padded = pad(image, margins);
  for (std::size_t i = 0; i < window.size(); ++i) window[i].input = padded.shape()[i + 1];
  return padded;
}

}  // namespace

Dims grouped_filter(const Dims& stored, Dim channels, Grouping grouping) {
  expect_fixed(stored, "the shape of its filter");
  expect_fixed({channels}, "the number of channels");
  const Int depth = channels.fixed();
  const Int inputs = stored.end()[-2].fixed();
  const Int outputs = stored.back().fixed();
  const bool is_depthwise = grouping == Grouping::kDepthwise;
  const Int groups = inputs > 0 ? depth / inputs : 0;
  if (groups <= 0 || groups * inputs != depth ||
      (is_depthwise ? groups != 1 : outputs % groups != 0))
    fail("a filter of shape {} does not fit {} input channels", to_string(stored), depth);
  return joined({stored.begin(), stored.end() - 2},
                is_depthwise ? Ints{1, inputs, outputs} : Ints{inputs, groups, outputs / groups});
}

Expr convolve(Expr image, Expr filter, const Dims& grouped, SymbolicWindow window, Sums sums) {
  if (makes_nan_of_padding(window, filter)) image = take_padding_from(window, image);
  return make(Convolution{.window = window, .sums = sums}, {image, reshape(filter, grouped)});
}

}  // namespace tfc
