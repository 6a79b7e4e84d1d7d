// How a matrix product or a 1x1 convolution runs. All pixels that lie evenly spaced form one row.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/plan/map_plan.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {

/// The loops' operands are the epilogue's, then the weights, then those that make the input.
struct MatMulPlan {
  MultiplyPlan multiply;
  /// The prologue, which writes a chunk of the input to scratch memory.
  std::optional<MapPlan> prologue;
  Ints tensors;
  Int weights_operand = 0;
  Layout packing;
  LoopNest outer;
  Loop pixels;

  Int input_operand() const { return weights_operand + 1; }
  Int staged_row_bytes() const {
    return round_up(multiply.depth * multiply.multiplier.input_bytes(), kAlignment);
  }

  /// The one setting, if any, asks for wide panels.
  static constexpr Int kWidePanels = 1;

  /// Wide panels are worth a look where the usual ones leave a narrower one over.
  static Vector<Ints> candidates(const Step& step, const Target& target);
  static std::optional<MatMulPlan> of(const Step& step, const Isa& isa, const Ints& settings);

  ProductGrid::Sizes sizes(const Target& target) const;
  /// Whether half of a panel's row is still whole vectors, and a pair of cache lines.
  bool can_halve_panels(const Isa& isa) const;
  /// Twice the panels, for more threads. They read the weights as those are packed.
  MatMulPlan with_half_panels() const;

  Terms terms(const Step& step) const;
  Work work(const Step& step, const Target& target) const;
  Routine routine(const Step& step, const Target& target) const;

 private:
  bool add_input(const Step& step, const Stages& stages, const Isa& isa);
  void make_loops(const Step& step, const Operation& anchor);
};

}  // namespace tfc::jit
