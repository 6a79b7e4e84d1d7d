// Elementwise functions as instructions. Bools are masks with all bits set or none.
#pragma once

#include <optional>
#include <span>

#include "kernels/jit/codegen/program.hpp"
#include "schema/ops.hpp"

namespace tfc::jit {

/// Nothing if the function has no formula. `dtype` is that of the last operand.
std::optional<Term> formula(const Elementwise& op, DType dtype, std::span<const Term> operands);

/// e^x for x <= 0.
Term exp_of_nonpositive(Term x);

}  // namespace tfc::jit
