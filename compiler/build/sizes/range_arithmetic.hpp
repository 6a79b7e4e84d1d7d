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

/// A range says nothing of NaN, so `may_be_nan` must tell whether an operand may hold one.
ValueRange of_function(Function function, bool may_be_nan, std::span<const ValueRange> operands);
/// Whether the function may give NaN for finite operands, although its own range is finite.
bool may_make_nan(Function function, std::span<const ValueRange> operands);

/// As a tensor of `dtype` holds it: floats round, and integers are cut off. An integer that leaves
/// its dtype's range may be anything if `wraps`, and else stops at the end of that range.
ValueRange stored_as(DType dtype, ValueRange range, bool wraps);

}  // namespace tfc::ranged
