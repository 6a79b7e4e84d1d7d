// What functions make of values that are known only to lie in ranges.
#pragma once

#include "schema/ops.hpp"
#include "schema/sizes/range_search.hpp"

namespace tfc::ranged {

ValueRange of_dtype(DType dtype);
/// Unbounded if one of the values is NaN.
ValueRange spanning(std::span<const double> values);
ValueRange united(ValueRange a, ValueRange b);
ValueRange sum(ValueRange a, ValueRange b);
ValueRange times(ValueRange a, ValueRange b);

/// `dtype` is that of the first operand.
ValueRange of_function(Function function, DType dtype, std::span<const ValueRange> operands);

/// As a tensor of `dtype` holds it: floats round, and integers are cut off. An integer that leaves
/// its dtype's range may be anything if `wraps`, and else stops at the end of that range.
ValueRange stored_as(DType dtype, ValueRange range, bool wraps);

}  // namespace tfc::ranged
