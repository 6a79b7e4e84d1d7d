// Joins ragged tensors row by row.
#pragma once

#include "compiler/build/ragged/partitions.hpp"

namespace tfc {

/// Each row has the entries of that row of each part in turn. The parts have equally many rows, and
/// values of the same kinds.
PackedRows joined_rows(Scope& scope, std::span<const PackedRows> parts);

}  // namespace tfc
