// A convolution's vectors run along its output channels, so a few channels leave them mostly idle.
//
//   transposed convolution to C channels, with strides s and t
//     →  convolution to s·t·C channels, one set for each phase, and then depth to space
//
//   convolution to C channels with stride s
//     →  convolution to v·C channels with stride v·s, whose filter is v shifted copies side by side
//
//   op(Reshape(y), c)  →  Reshape(op(y, c repeated v times)),  which keeps the bias in y's step
//
// The filter is a constant with one group. A mask leaves out the taps that only fill it up, since
// their zeros would spread an infinity or a NaN in the image to the neighbouring pixels.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kFewChannels = 8;
/// Multiply-adds below which a layer is not worth changing.
constexpr Int kLeastWork = 50'000;

/// The window, if `value` is such a 2-D `Kind` of convolution.
template <class Kind>
const SymbolicWindow* narrow_window(Expr value) {
  const auto* op = value.as<Kind>();
  if (op == nullptr || value.dtype() != DType::F32 || op->sums != Sums::Alike ||
      op->window.size() != 2 || value.shape().back().fixed() > kFewChannels || value.is_empty())
    return nullptr;
  const Expr filter = value.operand(1);
  const Int pixels = value.count().most() / value.shape().back().fixed();
  const bool suits = filter.is_constant() && filter.shape()[3].is(1) && !filter.is_empty() &&
                     pixels >= kLeastWork / filter.count().fixed();
  return suits ? &op->window : nullptr;
}

/// The convolution of which one output holds all the phases of one step of the transposed `axis`.
SymbolicWindowAxis phases_axis(const SymbolicWindowAxis& axis) {
  const Int before =
      std::max<Int>(0, floor_div(axis.reach() - 1 - axis.pad_before.fixed(), axis.stride));
  const Int after = (axis.stride - 1 + axis.pad_before.fixed()) / axis.stride;
  const Dim outputs = ceil_div(axis.input, axis.stride);
  return {.input = axis.output(),
          .size = before + 1 + after,
          .pad_before = before,
          .pad_after = greatest_of(0, outputs + after - axis.output())};
}

/// The filter's taps along `dim`, picked by number. One that it does not have is all zeros.
Expr picked_taps(Expr filter, Int dim, Ints taps, Int dilation) {
  const Int size = filter.shape()[dim].fixed();
  for (Int& tap : taps)
    tap = tap >= 0 && tap % dilation == 0 ? std::min(tap / dilation, size) : size;
  Pad one_more{
      .before = Dims(filter.rank()), .after = Dims(filter.rank()), .interior = Ints(filter.rank())};
  one_more.after[dim] = 1;
  return make(Gather{.axis = dim},
              {pad(filter, one_more, scalar_like(filter, 0)),
               constant(filter.graph(), {DType::I64, {std::ssize(taps)}}, taps)});
}

/// For each weight of the convolution `value`: -1 if it makes a term, and 0 if it is masked.
Expr terms_of(Expr value) {
  const Expr filter = value.operand(1);
  const Expr all = constant(value.graph(), {DType::I32, Ints(filter.rank(), 1)}, Ints{-1});
  return broadcast_to(value.operands().size() > 2 ? value.operand(2) : all, filter.shape());
}

/// The convolution of `value`'s image with what `rearrange` makes of its filter.
Expr convolved(Expr value, const SymbolicWindow& window,
               const std::function<Expr(Expr)>& rearrange) {
  Exprs operands = {value.operand(0), rearrange(value.operand(1))};
  // A tap is there for all input channels or for none.
  const Expr mask = slice_along(rearrange(terms_of(value)), 2, 0, 1);
  if (std::ranges::contains(mask.doubles(), 0)) operands.push_back(mask);
  return make(Convolution{.window = window}, operands);
}

Expr cropped(Expr image, const Dims& shape) {
  return slice(image, {.start = Dims(4), .step = Dims(4, 1), .shape = shape});
}

/// The filter of the convolution by `window` that makes all phases of the `transposed` one.
Expr filter_of_phases(Expr filter, const SymbolicWindow& transposed, const SymbolicWindow& window) {
  for (Int dim = 0; dim < 2; ++dim) {
    const SymbolicWindowAxis& axis = transposed[dim];
    Ints taps;
    for (Int tap = 0; tap < window[dim].size; ++tap) {
      for (Int phase = 0; phase < axis.stride; ++phase)
        taps.push_back(phase + axis.pad_before.fixed() -
                       (tap - window[dim].pad_before.fixed()) * axis.stride);
    }
    filter = picked_taps(filter, dim, taps, axis.dilation);
  }
  const Int rows = transposed[0].stride;
  const Int columns = transposed[1].stride;
  const Dim channels = filter.shape()[2];
  const Dim inputs = filter.shape()[4];
  filter = reshape(filter, {window[0].size, rows, window[1].size, columns, channels, inputs});
  return reshape(transpose(filter, {0, 2, 5, 1, 3, 4}),
                 {window[0].size, window[1].size, inputs, 1, rows * columns * channels});
}

std::optional<Expr> convolve_phases(Expr value) {
  const SymbolicWindow* transposed = narrow_window<ConvolutionInputGradient>(value);
  if (transposed == nullptr) return std::nullopt;
  const SymbolicWindowAxis height = (*transposed)[0];
  const SymbolicWindowAxis width = (*transposed)[1];
  // The padding decides which taps a phase has.
  if (height.stride > height.reach() || width.stride > width.reach() ||
      Dims{height.pad_before, width.pad_before}.varies())
    return std::nullopt;
  const SymbolicWindow window = {phases_axis(height), phases_axis(width)};
  const Expr phases = convolved(value, window, [&](Expr filter) {
    return filter_of_phases(filter, {height, width}, window);
  });
  const Dim channels = value.shape()[3];
  const Dims& shape = phases.shape();
  const Expr rows = transpose(
      reshape(phases, {shape[0], shape[1], shape[2], height.stride, width.stride * channels}),
      {0, 1, 3, 2, 4});
  return cropped(
      reshape(rows, {shape[0], shape[1] * height.stride, shape[2] * width.stride, channels}),
      value.shape());
}

/// The `v` with the fewest multiply-adds of whole vectors, or 1 if none saves enough.
Int best_copies(const SymbolicWindowAxis& width, Int channels, Int depth, Int lanes) {
  constexpr double kWorthIt = 0.6;
  // Of cropping a pixel, and of the epilogue that is then a step of its own.
  constexpr double kCyclesOfCropping = 3;
  Int best = 1;
  double least = kWorthIt * static_cast<double>(width.size * depth);
  for (Int copies = 2; copies * channels <= lanes && !is_fixed_within(width.output(), copies - 1);
       ++copies) {
    const Int taps = width.reach() + (copies - 1) * width.stride;
    const double cycles = static_cast<double>(taps * depth) / static_cast<double>(copies) +
                          (width.output().is_multiple_of(copies) ? 0 : kCyclesOfCropping);
    if (cycles >= least) continue;
    best = copies;
    least = cycles;
  }
  return best;
}

std::optional<Expr> convolve_side_by_side(Expr value, Int lanes) {
  const SymbolicWindow* window = narrow_window<Convolution>(value);
  if (window == nullptr) return std::nullopt;
  const SymbolicWindowAxis& width = (*window)[1];
  const Shape filter = value.operand(1).shape().fixed();
  const Int channels = filter[4];
  const Int copies = best_copies(width, channels, filter[0] * filter[2], lanes);
  if (copies == 1) return std::nullopt;

  const Dim outputs = ceil_div(width.output(), copies);
  SymbolicWindowAxis wide{.input = width.input,
                          .size = width.reach() + (copies - 1) * width.stride,
                          .stride = copies * width.stride,
                          .pad_before = width.pad_before};
  wide.pad_after =
      greatest_of(0, (outputs - 1) * wide.stride + wide.size - wide.pad_before - wide.input);
  Ints taps;
  for (Int tap = 0; tap < wide.size; ++tap) {
    for (Int copy = 0; copy < copies; ++copy) taps.push_back(tap - copy * width.stride);
  }
  const Expr result = convolved(value, {(*window)[0], wide}, [&](Expr weights) {
    const Expr shifted = reshape(picked_taps(weights, 1, taps, width.dilation),
                                 {filter[0], wide.size, copies, filter[2], channels});
    return reshape(transpose(shifted, {0, 1, 3, 2, 4}),
                   {filter[0], wide.size, filter[2], 1, copies * channels});
  });
  const Dims& shape = result.shape();
  return cropped(reshape(result, {shape[0], shape[1], shape[2] * copies, channels}), value.shape());
}

std::optional<Expr> repeat_channel_constants(Expr value) {
  if (value.as<Elementwise>() == nullptr || value.rank() != 4 ||
      !is_fixed_within(value.shape()[3], kFewChannels))
    return std::nullopt;
  Exprs operands = value.operands();
  const auto leader = std::ranges::find_if(operands, [&](Expr operand) {
    return operand.as<Reshape>() != nullptr && operand.shape() == value.shape();
  });
  if (leader == operands.end() || value.is_empty()) return std::nullopt;
  const Dims wide = leader->operand(0).shape();
  const Dim channels = value.shape()[3];
  if (wide.size() != 4 || wide[3].varies() || !wide[3].is_multiple_of(channels))
    return std::nullopt;
  for (Expr& operand : operands) {
    if (operand.is_constant() && operand.count() == operand.shape()[3]) {
      operand =
          reshape(broadcast_to(operand, {1, 1, wide[3] / channels, channels}), {1, 1, 1, wide[3]});
    } else if (operand.as<Reshape>() != nullptr && operand.operand(0).shape() == wide &&
               operand.shape() == value.shape()) {
      operand = operand.operand(0);
    } else {
      return std::nullopt;
    }
  }
  return reshape(make(value.producer()->op, operands), value.shape());
}

}  // namespace

void fill_vectors(Graph& graph, Int lanes) {
  const bool has_narrow_layer = std::ranges::any_of(graph.ordered_nodes(), [&](NodeId id) {
    if (graph.node(id).outputs.size() != 1) return false;
    const Expr value(graph, graph.node(id).outputs[0]);
    return narrow_window<Convolution>(value) != nullptr ||
           narrow_window<ConvolutionInputGradient>(value) != nullptr;
  });
  if (!has_narrow_layer) return;
  apply_rules(graph,
              {convolve_phases, [&](Expr value) { return convolve_side_by_side(value, lanes); },
               sink_transpose, sink_reshape, repeat_channel_constants});
}

}  // namespace tfc
