// float32 weights that a plan stores as float16 or bfloat16, where that loses nothing.
#pragma once

#include <optional>

#include "schema/types.hpp"
#include "support/buffer.hpp"

namespace tfc {

/// The values in `dtype`, if it has each of them exactly.
std::optional<Buffer> narrowed(std::span<const float> values, DType dtype);

/// The plain `values` of `type`, as float32.
Buffer widened(const Type& type, const std::byte* values);

}  // namespace tfc
