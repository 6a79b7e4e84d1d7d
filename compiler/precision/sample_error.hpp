// How far a result is from that of float32: for one sample, and then for inputs like the samples.
#pragma once

#include <vector>

#include "schema/types.hpp"
#include "support/file.hpp"

namespace tfc {

/// A complex element gives its real and then its imaginary part.
std::vector<double> doubles_of(DType dtype, Bytes data);

/// The RMS of the difference over the RMS of `expected`; for integers, the share that differ. Where
/// the data have given them different lengths, zeros follow the shorter.
double sample_error(DType dtype, Bytes actual, Bytes expected);

/// How many are nine in ten of `count`, at least.
inline Int nine_in_ten(Int count) { return ceil_div(9 * count, 10); }

/// The error that nine in ten of the samples stay within, with a margin so that it also holds for
/// nine in ten of other such inputs.
double error_bound(std::vector<double> errors);

}  // namespace tfc
