// How a matrix product or a 1x1 convolution runs. All pixels that lie evenly spaced form one row.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/plan/map_plan.hpp"
#include "kernels/jit/plan/strips.hpp"

namespace tfc::jit {

/// The loops' operands are the epilogue's, then the weights, then those that make the input.
struct MatMulPlan {
  MultiplyPlan multiply;
  /// The prologue, which writes a chunk of the input to scratch memory.
  std::optional<MapPlan> prologue;
  Ints tensors;
  Int weights_operand = 0;
  Layout packing;
  /// Only for jit.narrow_matmul. `multiply` then reads panels that are widened from these.
  std::optional<Strips> strips;
  LoopNest outer;
  Loop pixels;

  Int input_operand() const { return weights_operand + 1; }
  /// Whether the product reads its input from scratch memory, a chunk at a time.
  bool is_staged() const { return prologue || multiply.is_paired || rounds_rows(); }
  bool rounds_rows() const { return strips && strips->row_limit > 0; }
  Int staged_row_bytes() const;
  /// Whether reading the weights once is what takes the time.
  bool has_few_rows() const { return outer.count() == 1 && pixels.extent <= kMostStreamedRows; }

  /// The one setting, if any, asks for wide panels.
  static constexpr Int kWidePanels = 1;

  /// Wide panels are worth a look where the usual ones leave a narrower one over.
  static Vector<Ints> candidates(const Step& step, const Target& target);
  static std::optional<MatMulPlan> of(const Step& step, const Isa& isa, const Ints& settings);
  /// The plan of a step that `of` leaves out because its weights are `Strips`.
  static std::optional<MatMulPlan> of_strips(const Step& step, const Isa& isa);

  ProductGrid::Sizes sizes(const Target& target) const;
  /// The plan itself, or else the same with twice the panels, if the target's threads need those.
  MatMulPlan for_threads(const Target& target) const;
  /// Of the slowest of the target's threads.
  double cycles(const Target& target) const;

  bool can_be_paired(const Step& step) const;
  /// The same by Winograd's inner product.
  MatMulPlan with_pairs() const;

  Terms terms(const Step& step) const;
  Work work(const Step& step, const Target& target) const;
  Routine routine(const Step& step, const Target& target) const;

 private:
  /// Adds all but the packing, the multiplier, the input's row and the panels.
  bool complete(const Step& step, const Stages& stages, const Isa& isa);
  bool add_input(const Step& step, const Stages& stages, const Isa& isa);
  void make_loops(const Step& step, const Operation& anchor);
  void read_staged_rows();
  /// Whether half of a panel's row is still whole vectors, and a pair of cache lines.
  bool can_halve_panels(const Isa& isa) const;
  /// Twice the panels. They read the weights as those are packed.
  MatMulPlan with_half_panels() const;
  /// What a thread takes before its first turn at a panel.
  double cycles_per_panel() const;
  double cycles_as_it_is(const Target& target) const;
};

}  // namespace tfc::jit
