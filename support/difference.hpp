// Stores some bytes as their difference from others that are much like them.
// docs/plan-format.md has the encoding.
#pragma once

#include <optional>
#include <vector>

#include "support/file.hpp"

namespace tfc {

/// Appends to `differences` what makes `wanted` of `base`. It finds only runs that have moved by a
/// multiple of four bytes, as the parts of a FlatBuffer do.
void append_difference(Bytes base, Bytes wanted, std::vector<std::byte>& differences);

/// Takes the first difference off `differences`, and applies it to `base`. Nothing if it is
/// malformed, or would make more than `most_bytes`.
std::optional<Buffer> take_difference(Bytes base, Bytes& differences, Int most_bytes);

}  // namespace tfc
