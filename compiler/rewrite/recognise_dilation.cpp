// BatchToSpace(f(Convolution(SpaceToBatch(x), w)))  →  f(Convolution(x, w) with dilation)
//
// The two have the same blocks. The convolution has no stride, dilation or padding of its own, and
// may have a further axis of extent 1, as a 1-D one has. f is any chain of elementwise ops with
// constants for each channel, such as a bias or a batch norm. The zeros that SpaceToBatch adds and
// the cells that BatchToSpace crops become the convolution's padding.

#include <algorithm>
#include <ranges>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

Expr unreshaped(Expr x) { return x.as<Reshape>() != nullptr ? x.operand(0) : x; }

/// From [batch, extent, block, extent, block, ..., channels] to [blocks..., batch, extents...,
/// channels].
Ints to_batch_order(Int axes) {
  Ints order;
  for (Int axis = 0; axis < axes; ++axis) order.push_back(2 * axis + 2);
  order.push_back(0);
  for (Int axis = 0; axis <= axes; ++axis) order.push_back(2 * axis + 1);
  return order;
}

/// What `x` is a copy of, transposed by `order`.
std::optional<Expr> shuffled_by(Expr x, const Ints& order) {
  const auto* transposition = x.as<Copy>() != nullptr ? x.operand(0).as<Transpose>() : nullptr;
  if (transposition == nullptr || transposition->order != order) return std::nullopt;
  return x.operand(0).operand(0);
}

/// The one operand that is not a constant for each of `channels`, if `x` is elementwise.
std::optional<Expr> varying_operand(Expr x, Dim channels) {
  if (x.as<Elementwise>() == nullptr || x.rank() == 0 || x.shape().back() != channels)
    return std::nullopt;
  Exprs operands = x.operands();
  std::erase_if(operands, [](Expr operand) {
    return operand.is_constant() && operand.count() == operand.shape().back();
  });
  return operands.size() == 1 && operands[0].shape() == x.shape() ? std::optional(operands[0])
                                                                  : std::nullopt;
}

struct Match {
  /// SpaceToBatch's padded input and BatchToSpace's uncropped result, with their blocks split off.
  Expr source;
  Dims result;
  Expr convolution;
  /// From the last op back.
  Exprs chain;
  /// For each axis that has blocks, its number in the convolution's window.
  Ints axes;

  Dim block(Int axis) const { return result[2 * axis + 2]; }
  /// `split` with each extent and its block as one dimension.
  Dims merged(const Dims& split) const {
    Dims shape = {split.front()};
    for (Int axis = 0; axis < std::ssize(axes); ++axis)
      shape.push_back(split[2 * axis + 1] * block(axis));
    shape.push_back(split.back());
    return shape;
  }

  bool fits(const SymbolicWindow& window) const {
    const Dims& split = source.shape();
    Dim batch = split.front();
    for (Int axis = 0; axis < std::ssize(axes); ++axis) {
      const SymbolicWindowAxis& along = window[axes[axis]];
      if (block(axis).varies() || split[2 * axis + 2] != block(axis) ||
          along.input != split[2 * axis + 1] || along.output() != result[2 * axis + 1])
        return false;
      batch *= block(axis);
    }
    const Dims& image = convolution.operand(0).shape();
    return split.front() == result.front() && image.front() == batch &&
           image.back() == split.back() && convolution.shape().back() == result.back() &&
           std::ranges::all_of(window, [](const SymbolicWindowAxis& axis) {
             return axis == SymbolicWindowAxis{.input = axis.input, .size = axis.size};
           });
  }
};

std::optional<Match> match(Expr copy) {
  const Int count = copy.rank() / 2 - 1;
  if (count < 1 || copy.is_empty()) return std::nullopt;
  const std::optional<Expr> batched = shuffled_by(copy, inverse_permutation(to_batch_order(count)));
  if (!batched || !batched->has_one_reader()) return std::nullopt;
  Match found{.result = copy.shape(), .convolution = unreshaped(*batched)};
  while (const std::optional<Expr> next = varying_operand(found.convolution, copy.shape().back())) {
    if (!found.convolution.has_one_reader()) return std::nullopt;
    found.chain.push_back(std::exchange(found.convolution, unreshaped(*next)));
  }
  const auto* op = found.convolution.as<Convolution>();
  if (op == nullptr || !found.convolution.has_one_reader()) return std::nullopt;
  const std::optional<Expr> source =
      shuffled_by(unreshaped(found.convolution.operand(0)), to_batch_order(count));
  if (!source || source->is_empty()) return std::nullopt;
  found.source = *source;
  found.axes = iota(std::ssize(op->window));
  if (std::ssize(found.axes) == count + 1) {
    const auto added = std::ranges::find(op->window, SymbolicWindowAxis{});
    if (added != op->window.end())
      found.axes.erase(found.axes.begin() + (added - op->window.begin()));
  }
  return std::ssize(found.axes) == count && found.fits(op->window) ? std::optional(found)
                                                                   : std::nullopt;
}

/// The zeros around the spatial dimensions of `x`, if that is all that its op adds.
const Pad* margins_of(Expr x) {
  const auto* pad = x.as<Pad>();
  const bool fits = pad != nullptr && pad->mode == PadMode::Constant &&
                    x.operand(1).scalar() == 0 && std::ranges::max(pad->interior) == 0 &&
                    !x.operand(0).is_empty() && x.operand(0).shape().front() == x.shape().front() &&
                    x.operand(0).shape().back() == x.shape().back();
  return fits ? pad : nullptr;
}

/// Leaves out the padding that only makes cells past the end of `crop`.
Expr dilated(const Match& found, const Slice* crop) {
  Expr image = reshape(found.source, found.merged(found.source.shape()));
  const Pad* margins = found.convolution.as<Convolution>()->padding.empty() &&
                               may_skip_zeros(found.convolution.operand(1))
                           ? margins_of(image)
                           : nullptr;
  if (margins != nullptr) image = image.operand(0);
  SymbolicWindow window = found.convolution.as<Convolution>()->window;
  Dims shape = found.merged(found.result);
  for (Int dim = 1; dim <= std::ssize(found.axes); ++dim) {
    SymbolicWindowAxis& axis = window[found.axes[dim - 1]];
    axis.input = image.shape()[dim];
    axis.dilation = found.block(dim - 1).fixed();
    if (margins == nullptr) continue;
    axis.pad_before = margins->before[dim];
    axis.pad_after = margins->after[dim];
    if (crop == nullptr || !crop->step[dim].is(1)) continue;
    axis.pad_after =
        greatest_of(0, axis.pad_after + crop->start[dim] + crop->shape[dim] - shape[dim]);
    shape[dim] = axis.output();
  }
  Dims extents = {image.shape().front()};
  for (const SymbolicWindowAxis& axis : window) extents.push_back(axis.input);
  extents.push_back(image.shape().back());
  Expr result = convolve_again(found.convolution, reshape(image, extents), window);
  for (const Expr link : std::views::reverse(found.chain)) {
    Exprs operands = link.operands();
    for (Expr& operand : operands)
      operand = operand.is_constant() ? reshape(operand, {operand.count()}) : result;
    result = apply(*link.as<Elementwise>(), operands);
  }
  return reshape(result, shape);
}

}  // namespace

std::optional<Expr> recognise_dilation(Expr value) {
  const auto* cropping = value.as<Slice>();
  const Expr whole = cropping != nullptr ? value.operand(0) : value;
  if (whole.as<Reshape>() == nullptr || value.is_empty()) return std::nullopt;
  // A crop has its turn next, and takes part.
  const NodeId reader = whole.has_one_reader() ? whole.value().readers[0] : kNone;
  const bool is_cropped = reader != kNone && value.graph().node(reader).op.is<Slice>();
  const std::optional<Match> found =
      is_cropped == (cropping != nullptr) ? match(whole.operand(0)) : std::nullopt;
  if (!found) return std::nullopt;
  if (cropping == nullptr) return reshape(dilated(*found, nullptr), whole.shape());
  if (whole.shape() != found->merged(found->result))
    return slice(reshape(dilated(*found, nullptr), whole.shape()), *cropping);
  return slice(dilated(*found, cropping), *cropping);
}

}  // namespace tfc
