// The layout problem with everything else taken out: each step picks one option, each option wants
// its values in certain layouts, and a value costs a reorder for each layout beyond its first.
#pragma once

#include <compare>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// Compared in this order.
struct LayoutCost {
  /// Steps left to the portable kernel though a fast one takes them in other layouts.
  Int slow_steps = 0;
  /// Images that are not in the layout which the user has forced.
  Int disobeyed = 0;
  Int reorders = 0;
  double cycles = 0;

  LayoutCost operator+(const LayoutCost& other) const {
    return {slow_steps + other.slow_steps, disobeyed + other.disobeyed, reorders + other.reorders,
            cycles + other.cycles};
  }
  auto operator<=>(const LayoutCost&) const = default;
};

struct LayoutProblem {
  /// A step reads or writes value `value` in its layout number `layout`, which is below 64.
  struct Use {
    Int value = 0;
    Int layout = 0;
  };
  struct Option {
    std::vector<Use> uses;
    LayoutCost cost;
  };

  /// The options of each step.
  std::vector<std::vector<Option>> steps;
  /// The cycles of one reorder of each value.
  std::vector<double> reorder_cycles;

  LayoutCost cost_of(const Ints& picks) const;
};

/// The option of each step that gives the least cost. It is exact unless a value would need more
/// than three layouts, or so many branches interlock that some steps are held to their first
/// option.
Ints solve(const LayoutProblem& problem);

}  // namespace tfc
