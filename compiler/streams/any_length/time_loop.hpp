// Tells whether a loop takes one step of the signal in each iteration, from the first to the last.
#pragma once

#include "compiler/streams/any_length/translation.hpp"

namespace tfc::streams {

/// What a value of the loop's body is.
enum class LoopRole : std::uint8_t {
  /// It does not depend on where in the signal the loop is, or on how long that is.
  kPlain,
  /// The number of this step, and of the next.
  kStep,
  kNextStep,
  kLength,
  /// With these two, `x[:, step]` allows for an index that counts from the end.
  kIsNegative,
  kStepFromEnd,
  /// The condition, which holds until the last step.
  kGoesOn,
  /// A stream from outside, of which the loop reads this step's item.
  kTable,
  /// A stream that the loop makes, before and after it has written this step's item.
  kList,
  kWrittenList,
};

struct TimeLoop {
  /// The number of iterations.
  Dim length;
  /// Of the loop's operands.
  std::vector<LoopRole> roles;
};

/// Fails with the reason unless the node is such a loop.
TimeLoop time_loop_of(const Translation& signal, const Node& loop);

}  // namespace tfc::streams
