// The ops that slide along time: convolutions, pools, slices, pads and the gathers that cut frames.
#pragma once

#include "compiler/streams/frame/time_axis.hpp"

namespace tfc::streams {

/// Item p of the result is made of the `reach()` items of the first operand from
/// `p * stride - before` on. Those outside the operand are padding.
struct Slide {
  /// Only what it says of the other dimensions counts.
  Op op;
  TimeAxis time;
  Int taps = 1;
  Int stride = 1;
  Int dilation = 1;
  /// It is negative where the op crops.
  Int before = 0;
  /// Of a Gather: its indices for one item of the result, less the least of them, and their shape.
  Ints picks;
  Shape pick_shape;

  /// The number that a size stands for, if it stands for one.
  using NumberOf = std::function<std::optional<Int>(Dim)>;
  /// Nothing for an op that does not slide along `time`, or does so backwards. For a Gather, see
  /// `framing`.
  static std::optional<Slide> of(const Op& op, TimeAxis time, const NumberOf& number_of);
  /// A Gather whose indices are the constant `first` for the first item, and then go up by
  /// `stride`.
  static Slide framing(const Op& op, Expr first, Int stride);

  Int reach() const { return (taps - 1) * dilation + 1; }
  /// Whether each item of the result is made of the operand's item at the same position.
  bool stays() const { return reach() == 1 && stride == 1 && before == 0; }
  bool mirrors() const { return op.is<Pad>() && op.as<Pad>()->mode != PadMode::Constant; }
  /// The most padding that the op may add after its operand.
  Dim after() const;

  /// The op on some items of its first operand, with this much padding around them.
  Expr on(const Exprs& operands, Int padding_before = 0, Int padding_after = 0) const;
};

}  // namespace tfc::streams
