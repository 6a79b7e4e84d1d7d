// The code of Winograd's inner product, as plan/pairs.hpp lays it out.
#pragma once

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/plan/multiply_plan.hpp"

namespace tfc::jit {

/// What a paired tile does otherwise than a plain one. All of it overwrites kTemporary and the
/// registers above the sums.
struct PairedTile {
  const MultiplyPlan* plan;
  RegisterTile tile;
  /// Of the first row.
  Address note;

  /// Starts each sum with the terms of its row and of its column.
  void emit_start(Assembler& a) const;
  /// `input` and `weights` are those of the round's first channel in the first third.
  /// `each_step(s)` is as for `Assembler::outer_product`.
  void emit_round(Assembler& a, const Address& input, const Address& weights,
                  const Closure<void(Int)>& each_step) const;
  /// Takes the rows' scales out of the sums.
  void emit_finish(Assembler& a) const;
};

/// Sums what the pairs of a panel's weights add to each of its columns, with the opposite sign.
class ColumnTerms {
 public:
  ColumnTerms(const MultiplyPlan& plan, const Target& target);

  /// Writes as many floats as the panel is wide.
  void run(const std::byte* weights, std::byte* terms) const;

 private:
  Code code_;
};

}  // namespace tfc::jit
