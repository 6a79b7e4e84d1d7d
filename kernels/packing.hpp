// Moves a weight from one layout to another, transforms included.
#pragma once

#include "schema/layout.hpp"
#include "support/buffer.hpp"

namespace tfc {

/// Writes the weight at `data`, which lies in layout `from`, to `result` in layout `to`. The rest
/// of `result` gets zeros.
void repack(const Type& type, const std::byte* data, const Layout& from, const Layout& to,
            std::span<std::byte> result);

}  // namespace tfc
