#include "compiler/streams/frame/slide.hpp"

#include <algorithm>

namespace tfc::streams {
namespace {

const SymbolicWindow* window_of(const Op& op) {
  if (const auto* convolution = op.as<Convolution>()) return &convolution->window;
  const auto* pool = op.as<Pool>();
  return pool != nullptr && !pool->positions ? &pool->window : nullptr;
}

template <class Attributes>
Expr windowed(Attributes op, Int axis, const SymbolicWindowAxis& along, const Exprs& operands) {
  op.window[axis - 1] = along;
  return make(op, operands);
}

Expr framed(const Slide& slide, Expr x, Dim count) {
  Ints places;
  for (Int item = 0; item < count.most(); ++item) {
    for (const Int pick : slide.picks) places.push_back(item * slide.stride + pick);
  }
  Dims shape = {count};
  shape.append_range(slide.pick_shape);
  const Expr indices = first_numbers(x.graph(), places, product(shape));
  return make(slide.op, {x, reshape_unchecked(indices, shape)});
}

}  // namespace

std::optional<Slide> Slide::of(const Op& op, TimeAxis time, const NumberOf& number_of) {
  Slide slide{.op = op, .time = time};
  std::optional<Int> before;
  std::optional<Int> stride = 1;
  if (const SymbolicWindow* window = window_of(op)) {
    if (time.axis == 0 || time.axis > std::ssize(*window)) return std::nullopt;
    const SymbolicWindowAxis& along = (*window)[time.axis - 1];
    slide.taps = along.size;
    slide.dilation = along.dilation;
    stride = along.stride;
    before = number_of(along.pad_before);
  } else if (const auto* part = op.as<Slice>()) {
    stride = number_of(part->step[time.axis]);
    before = number_of(-part->start[time.axis]);
  } else if (const auto* padding = op.as<Pad>(); padding && padding->interior[time.axis] == 0) {
    before = number_of(padding->before[time.axis]);
  }
  if (!before || !stride || *stride < 1) return std::nullopt;
  slide.before = *before;
  slide.stride = *stride;
  const bool keeps_sequences_apart = slide.stays() && number_of(slide.after()) == 0;
  return time.sequences == 1 || keeps_sequences_apart ? std::optional(slide) : std::nullopt;
}

Slide Slide::framing(const Op& op, Expr first, Int stride) {
  Ints picks = first.ints();
  const auto [least, most] = std::ranges::minmax(picks);
  for (Int& pick : picks) pick -= least;
  const Shape shape = first.shape().fixed();
  return {.op = op,
          .time = {op.as<Gather>()->axis},
          .taps = most - least + 1,
          .stride = stride,
          .before = -least,
          .picks = picks,
          .pick_shape = Shape(shape.begin() + 1, shape.end())};
}

Dim Slide::after() const {
  if (const SymbolicWindow* window = window_of(op)) return (*window)[time.axis - 1].pad_after;
  return op.is<Pad>() ? op.as<Pad>()->after[time.axis] : Dim(0);
}

Expr Slide::on(const Exprs& operands, Int padding_before, Int padding_after) const {
  const Int axis = time.axis;
  const SymbolicWindowAxis along{
      operands[0].shape()[axis], taps, stride, dilation, padding_before, padding_after};
  if (op.is<Convolution>()) return windowed(*op.as<Convolution>(), axis, along, operands);
  if (op.is<Pool>()) return windowed(*op.as<Pool>(), axis, along, operands);
  if (op.is<Gather>()) return framed(*this, operands[0], along.output());
  if (op.is<Pad>()) {
    Pad padding = *op.as<Pad>();
    padding.before[axis] = padding_before;
    padding.after[axis] = padding_after;
    return pad(operands[0], padding, mirrors() ? std::nullopt : std::optional(operands[1]));
  }
  Slice part = *op.as<Slice>();
  part.start[axis] = 0;
  part.step[axis] = stride;
  part.shape[axis] = along.output();
  return slice(operands[0], part);
}

}  // namespace tfc::streams
