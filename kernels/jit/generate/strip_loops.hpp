// The code that reads strips of narrow weights: to multiply a few rows by them, or to widen them.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/multiply_plan.hpp"
#include "kernels/jit/plan/strips.hpp"

namespace tfc::jit {

/// Multiplies all the plan's pixels by one strip after another, and runs its epilogue.
class MultiplyStrips {
 public:
  MultiplyStrips(const MultiplyPlan& plan, const Strips& strips, const Target& target);

  /// The operands and the weights are those of the first of `strips`.
  void run(const Pointers& operands, const std::byte* input, const std::byte* weights,
           Interval strips) const;

 private:
  Int whole_strips_;
  Code code_;
};

/// Makes of adjacent strips a panel as `MultiplyRow` reads it.
class WidenStrips {
 public:
  WidenStrips(const Strips& strips, Int panel_width, const Target& target);

  void run(const std::byte* first_strip, Int strips, std::byte* panel) const;

 private:
  Int strip_bytes_;
  Code code_;
};

}  // namespace tfc::jit
