// A loop carries tensors of one type. One whose extents change is carried padded to a capacity,
// with those extents beside it.
#pragma once

#include <map>
#include <span>

#include "compiler/build/control/trip_count.hpp"
#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Carries one tensor from each iteration of a loop to the next.
class Carrier {
 public:
  /// What the loop carries for `tensor`: the padded tensor, and then its changing extents.
  Exprs packed(Expr tensor) const;
  /// The inverse of `packed`. It removes the values that it reads from the front of `carried`.
  Expr unpacked(Scope& scope, std::span<const Expr>& carried) const;

  /// Whether the extent is known to change.
  bool follows(Int dim) const { return capacities_.contains(dim); }

  /// One iteration, as a trial has shown it.
  struct Change {
    /// Before the loop, and at the start and the end of the body.
    Dims first;
    Dims current;
    Dims next;
    /// By dimension: the greatest extent with which the loop's test lets an iteration begin.
    std::map<Int, Int> limits;
  };
  /// Raises the capacities to hold `change`, in the loop that `node` names. False if they hold it
  /// already.
  bool learn(const Change& change, const TripCount& trips, const Scope& body,
             const std::string& node);

 private:
  struct Capacity {
    Int extent = 0;
    /// Whether it has been raised to what one iteration gives.
    bool is_raised = false;
    /// Whether it is a bound on steady growth, which each iteration checks.
    bool is_final = false;
  };

  /// By dimension.
  std::map<Int, Capacity> capacities_;
};

}  // namespace tfc
