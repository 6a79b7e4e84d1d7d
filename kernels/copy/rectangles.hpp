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

/// A copy that takes any piece of `rectangle`. If `is_shifted`, each cell is read as many bytes
/// further on as its shift says.
RectangleCopy cell_copy_for(const Rectangle& rectangle, bool is_shifted);

/// A copy by vectors, if the rectangle is a fill or a transpose that they speed up; else null. The
/// copy also takes a shorter rectangle, as long as only loops of over four steps are shortened.
RectangleCopy vector_copy_for(const Rectangle& rectangle);

}  // namespace tfc
