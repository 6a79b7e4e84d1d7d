// The elementwise ops that finish a kernel's results while they are in registers, and the store.
#pragma once

#include <optional>

#include "kernels/jit/plan/access.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

struct Epilogue {
  Program program{Isa{}};
  /// The step's tensor for each operand. The first is the stage's result.
  Ints tensors;
  Vector<Access> accesses;
  /// The operand that the sums start from, in place of 0. The program does not add it.
  std::optional<Int> start;

  /// Vectors run along the last dimension. The caller sets the accesses' other strides.
  static std::optional<Epilogue> of(const Step& step, const Stage& stage, const Isa& isa);
  /// Only the store, to rows that are `pitch` apart.
  static Epilogue store_only(Int pitch, const Isa& isa);

  /// The same epilogue, but with the bias that it begins by adding as its `start`, if the target
  /// gains by that and the sums may take their terms in any order.
  Epilogue starting_from_bias(bool sums_floats, const Target& target) const;

  /// The registers that the program should have besides the result's own.
  Int spare_registers() const;
};

}  // namespace tfc::jit
