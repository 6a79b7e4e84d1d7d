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

  /// Vectors run along the last dimension. The caller sets the accesses' other strides.
  static std::optional<Epilogue> of(const Step& step, const Stage& stage, const Isa& isa);
  /// Only the store, to rows that are `pitch` apart.
  static Epilogue store_only(Int pitch, const Isa& isa);

  /// The registers that the program needs besides the result's own.
  Int spare_registers() const { return program.slot_count() - 1; }
};

}  // namespace tfc::jit
