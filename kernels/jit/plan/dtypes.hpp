// How a lane holds each dtype: any float as float32, any integer as int32, and a bool as a mask.
#pragma once

#include <optional>
#include <span>

#include "kernels/jit/plan/program.hpp"
#include "schema/ops.hpp"

namespace tfc::jit {

bool fits_a_lane(DType dtype);

/// Between a lane, and what the assembler loads and stores.
Term after_loading(Term loaded, DType dtype);
Term before_storing(Term value, DType dtype);

/// The value rounded, or wrapped, to one that `dtype` has.
Term narrowed(Term value, DType dtype);
Term converted(Term value, DType from, DType to);
Term quantized(Term value);

/// Nothing if the function has no formula for integers, or for bools.
std::optional<Term> integer_formula(Function function, DType dtype, std::span<const Term> operands);
std::optional<Term> bool_formula(Function function, std::span<const Term> operands);

}  // namespace tfc::jit
