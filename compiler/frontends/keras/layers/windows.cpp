#include "compiler/frontends/keras/layers/windows.hpp"

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"

namespace tfc::keras {
namespace {

/// The kernels take a sequence as an image of one row, as TensorFlow gives it to them.
Sliding in_one_row(Sliding sliding) {
  for (Ints* list : {&sliding.sizes, &sliding.strides, &sliding.dilations})
    list->insert(list->begin(), 1);
  return sliding;
}

}  // namespace

Sliding Sliding::centred(const Ints& sizes) {
  const Ints ones(sizes.size(), 1);
  return {.sizes = sizes, .strides = ones, .dilations = ones, .padding = "same"};
}

Sliding Sliding::of_convolution(Settings& settings, Ints sizes) {
  const Int dimensions = std::ssize(sizes);
  require(dimensions >= 1 && dimensions <= 3, "its kernel must have 1 to 3 dimensions of space");
  return {.sizes = std::move(sizes),
          .strides = settings.counts("strides", dimensions, 1),
          .dilations = settings.counts("dilation_rate", dimensions, 1),
          .padding = settings.choice("padding", {"valid", "same", "causal"})};
}

Sliding Sliding::of_pool(Settings& settings, Int dimensions) {
  require(dimensions >= 1 && dimensions <= 3, "its input must have 1 to 3 dimensions of space");
  const Ints sizes = settings.counts("pool_size", dimensions);
  return {.sizes = sizes,
          .strides = settings.has("strides") ? settings.counts("strides", dimensions) : sizes,
          .dilations = Ints(dimensions, 1),
          .padding = settings.choice("padding", {"valid", "same"})};
}

SymbolicWindow Sliding::window(Graph& graph, const Dims& extents) const {
  SymbolicWindow axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    SymbolicWindowAxis axis{
        .input = extents[i], .size = sizes[i], .stride = strides[i], .dilation = dilations[i]};
    if (padding == "causal") axis.pad_before = (sizes[i] - 1) * dilations[i];
    axes.push_back(padded_axis(graph, axis, padding == "same" ? Padding::kSame : Padding::kGiven));
  }
  return axes;
}

Expr Sliding::convolved(Expr x, Expr kernel, Grouping grouping) const {
  expect_rank(x, std::ssize(sizes) + 2, "input");
  expect_rank(kernel, x.rank(), "kernel");
  if (sizes.size() == 1) {
    return without_dims(
        in_one_row(*this).convolved(with_axis(x, 1), with_axis(kernel, 0), grouping), {1});
  }
  return convolve(x, kernel, grouped_filter(kernel.shape(), x.shape().back(), grouping),
                  window(x.graph(), dims_of(x, 1, -1)));
}

Expr Sliding::spread(Expr x, Expr kernel, const Ints& extra) const {
  expect_rank(x, std::ssize(sizes) + 2, "input");
  expect_rank(kernel, x.rank(), "kernel");
  require(padding != "causal" && (extra.empty() || extra.size() == sizes.size()),
          "its padding or its output_padding does not fit it");
  if (sizes.size() == 1) {
    return without_dims(in_one_row(*this).spread(with_axis(x, 1), with_axis(kernel, 0),
                                                 extra.empty() ? extra : Ints{0, extra[0]}),
                        {1});
  }
  // The compiler looks at each phase of the strides.
  Int phases = 1;
  for (const Int stride : strides) check_unrolled(phases *= stride);
  Dims extents;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Int reach = (sizes[i] - 1) * dilations[i] + 1;
    const Int usual = padding == "same" ? strides[i] : std::max(reach, strides[i]);
    const Int last = extra.empty() ? usual : (padding == "same" ? reach % 2 : reach) + extra[i];
    extents.push_back((x.shape()[i + 1] - 1) * strides[i] + last);
  }
  const Dim batch = x.shape()[0];
  const Dims stored = dims_of(kernel, 0);
  check_type({x.dtype(), joined(joined({batch}, extents), {stored.end()[-2]})});
  const SymbolicWindow axes = window(x.graph(), extents);
  return make(ConvolutionInputGradient{.window = axes},
              {as_result_of(axes, batch, stored.back(), x),
               reshape(kernel, grouped_filter(stored, stored.end()[-2], Grouping::kByDepth))});
}

Expr Sliding::pooled(Expr x, PoolKind kind) const {
  expect_rank(x, std::ssize(sizes) + 2, "input");
  if (sizes.size() == 1) return without_dims(in_one_row(*this).pooled(with_axis(x, 1), kind), {1});
  return make(Pool{.kind = kind, .window = window(x.graph(), dims_of(x, 1, -1))}, {x});
}

Expr kernel_of(LayerCall& call, const Ints& sizes, const Dims& channels) {
  const Expr kernel = call.weight(joined(sizes, channels));
  return call.flag("reverses_kernel") ? reversed(kernel, iota(std::ssize(sizes))) : kernel;
}

}  // namespace tfc::keras
