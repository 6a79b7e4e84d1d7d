// What each elementwise function computes.
#pragma once

#include <array>
#include <string_view>

#include "schema/ops.hpp"

namespace tfc::portable {

/// Why CheckFinite fails a run, on any kernel.
inline constexpr std::string_view kNotFinite =
    "a NaN or an infinity is about to be quantized, and int8 cannot hold it; clean the input, or "
    "keep the layers from here on in float32 with --keep 'NODE+' for each node that is named here";

/// results[i] = op(operands[0][i], ...) for i below `count`, in a compute type. An integer divisor
/// must not be zero, nor an integer exponent negative.
template <class T>
void apply(const Elementwise& op, const std::array<const T*, 3>& operands, Int count, T* results);

/// Digamma, Erfinv, Ndtri, Igamma, Igammac, Polygamma, Zeta, Betainc or Lgamma.
double special_function(Function function, double a, double b, double c);

}  // namespace tfc::portable
