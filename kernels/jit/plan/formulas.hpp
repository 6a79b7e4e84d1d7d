// Elementwise functions as instructions.
#pragma once

#include <optional>
#include <span>

#include "kernels/jit/plan/program.hpp"
#include "schema/ops.hpp"

namespace tfc::jit {

/// Nothing if the function has no formula. `dtype` is that of the last operand.
std::optional<LaneValue> formula(const Elementwise& op, DType dtype,
                                 std::span<const LaneValue> operands);

Opcode fold_for(Reduction reduction);

/// e^x for x <= 0.
LaneValue exp_of_nonpositive(LaneValue x);

}  // namespace tfc::jit
