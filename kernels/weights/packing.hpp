// Moves a weight from one layout to another, transforms included.
#pragma once

#include "schema/layout.hpp"
#include "support/buffer.hpp"

namespace tfc {

/// Whether it is an int8 weight whose transforms make it int16. A plan has such a weight plain.
inline bool grows_when_packed(const Type& type, const Layout& layout) {
  return type.dtype == DType::I8 && !layout.transforms.empty();
}

Int packed_bytes(const Type& type, const Layout& layout);

/// Writes the weight at `data`, which lies in layout `from`, to `result` in layout `to`. The rest
/// of `result` gets zeros.
void repack(const Type& type, const std::byte* data, const Layout& from, const Layout& to,
            std::span<std::byte> result);

}  // namespace tfc
