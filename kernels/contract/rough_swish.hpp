// The formula of a Swish that is allowed an error, which all kernels share. It takes no division
// and no exponential:
//
//   swish(x) = max(x, 0) + n * sigmoid(n),  with n = -|x|;  and sigmoid(n) is about p(n)^16
#pragma once

#include <array>

#include "schema/ops.hpp"

namespace tfc::rough_swish {

/// Its greatest error. Near 0 that is also within 0.2% of |x|, and below -10 it is 1.2e-4.
inline constexpr float kError = 0.002F;

/// n is held to this, where the product has all but vanished.
inline constexpr float kLeast = -13;
/// p, the highest power first: a minimax fit whose relative error may grow as the sigmoid shrinks.
inline constexpr std::array kCoefficients = {-4.1065846e-5F, -9.9081053e-4F, -6.8582529e-3F,
                                             3.0897757e-2F, 0.95779936F};
inline constexpr int kSquarings = 4;

inline bool is_allowed(const Elementwise& swish) { return swish.alpha >= kError; }

}  // namespace tfc::rough_swish
