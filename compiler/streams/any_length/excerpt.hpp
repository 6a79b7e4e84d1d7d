// Computes a few positions of a value that is made of positions: the indices of frames, or the
// masks and the scores of attention.
#pragma once

#include "compiler/streams/any_length/translation.hpp"

namespace tfc::streams {

/// `count` positions along a time axis.
struct Positions {
  Int start = 0;
  Dim count;
  /// Of attention: whether they are those of keys, and not of queries.
  bool are_keys = false;
};

/// By each of a value's time axes.
using PositionsByAxis = std::map<Int, Positions>;

/// The shape of a value at those positions.
Dims shape_at(const Translation& signal, ValueId id, const PositionsByAxis& positions);

struct Drifting {
  Expr value;
  /// What each element gains if all positions go up by one. If that is 0, the excerpt is the same
  /// all along the signal.
  double drift = 0;
};

class Excerpt {
 public:
  /// Is asked first about each value, and must answer for those that are streams of data.
  using Shortcut = std::function<std::optional<Expr>(ValueId, const PositionsByAxis&)>;

  /// It builds in `target`, which is the frame's graph or a scratch one.
  Excerpt(Translation& signal, Graph& target, Shortcut shortcut)
      : signal_(&signal), target_(&target), shortcut_(std::move(shortcut)) {}

  /// Adds an int64 scalar to all positions.
  void shift_by(Expr phase) { phase_ = phase; }
  /// Drifts hold only where positions go up by multiples of this, as in a mask of chunks.
  Int period() const { return period_; }

  /// Fails unless the value's drift is the same everywhere.
  Drifting of(ValueId id, const PositionsByAxis& positions);

 private:
  Drifting computed(ValueId id, const PositionsByAxis& positions);
  Expr timeless(ValueId id);
  Drifting counted(const Node& scan, const PositionsByAxis& positions);
  /// The drift of a quotient or a remainder of positions by a number, if the node is one.
  std::optional<double> drift_of_division(const Node& node, const std::vector<Drifting>& operands);
  PositionsByAxis of_operand(const Node& node, Int operand, const PositionsByAxis& positions) const;

  Translation* signal_;
  Graph* target_;
  Shortcut shortcut_;
  /// By a value and, for each of its time axes, whether that has keys.
  std::map<Ints, Drifting> known_;
  Int depth_ = 0;
  std::optional<Expr> phase_;
  Int period_ = 1;
};

}  // namespace tfc::streams
