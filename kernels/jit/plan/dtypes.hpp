// How a lane holds each dtype: any float as float32, any integer as int32, and a bool as a mask.
#pragma once

#include <optional>
#include <span>

#include "kernels/jit/plan/program.hpp"
#include "schema/ops.hpp"

namespace tfc::jit {

bool fits_a_lane(DType dtype);

/// Between a lane, and what the assembler loads and stores.
LaneValue after_loading(LaneValue loaded, DType dtype);
LaneValue before_storing(LaneValue value, DType dtype);

/// The value rounded, or wrapped, to one that `dtype` has.
LaneValue narrowed(LaneValue value, DType dtype);
LaneValue converted(LaneValue value, DType from, DType to);
/// The function Quantize, with the promised `bound` on the magnitude of `value`, or 0.
LaneValue quantized(LaneValue value, float bound, DType dtype);

/// Nothing if the function has no formula for integers, or for bools.
std::optional<LaneValue> integer_formula(Function function, DType dtype,
                                         std::span<const LaneValue> operands);
std::optional<LaneValue> bool_formula(Function function, std::span<const LaneValue> operands);

}  // namespace tfc::jit
