// The checksum by which a plan file shows that it is intact.
#pragma once

#include <cstdint>

#include "support/file.hpp"

namespace tfc {

/// XXH3, 64 bits.
std::uint64_t checksum(Bytes bytes);

}  // namespace tfc
