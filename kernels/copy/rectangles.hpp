// The inner loops of the copy engine.
#pragma once

#include <cstddef>

#include "support/integers.hpp"

namespace tfc {

/// A loop of a copy. Its steps are bytes in the two tensors, and entries in the table of shifts.
struct CopyLoop {
  Int extent = 1;
  Int to = 0;
  Int from = 0;
  Int shift = 0;

  /// Whether cells of `bytes` follow each other in both tensors.
  bool is_run_of(Int bytes) const { return to == bytes && from == bytes && shift == 0; }
};

/// Rows of cells. A cell is a run of bytes that lie together in both tensors.
struct Rectangle {
  CopyLoop rows;
  CopyLoop columns;
  Int cell_bytes = 0;
};

/// Copies a rectangle between places that do not overlap, and touches no other byte.
using RectangleCopy = void (*)(const Rectangle&, std::byte* to, const std::byte* from,
                               const Int* shifts);

/// For any part of `rectangle`. If `is_shifted`, each cell is read as many bytes further on as its
/// shift says.
RectangleCopy cell_copy_for(const Rectangle& rectangle, bool is_shifted);

/// For a fill or a transpose that vectors do faster, and else null. It also takes the rectangle
/// with a loop of over four steps cut short.
RectangleCopy vector_copy_for(const Rectangle& rectangle);

}  // namespace tfc
