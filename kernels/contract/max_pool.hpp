// What all kernels of max pooling agree on.
#pragma once

#include <limits>

#include "schema/ops.hpp"

namespace tfc {

/// What a maximum starts from. No NaN replaces it, so it is also the result of a window that holds
/// only NaN and -inf. TensorFlow starts from the least finite value in 2-D, and from -inf in 3-D.
template <class T>
T start_of_maximum(const Pool& pool) {
  using Limits = std::numeric_limits<T>;
  return Limits::has_infinity && pool.window.size() == 3 ? -Limits::infinity() : Limits::lowest();
}

}  // namespace tfc
