#include "support/checksum.hpp"

#define XXH_INLINE_ALL  // Spares applications one more shared library.
#include <xxhash.h>

namespace tfc {

std::uint64_t checksum(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace tfc
