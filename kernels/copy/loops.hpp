// Loops that walk several tensors at once, whatever their layouts.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "schema/layout.hpp"

namespace tfc {

inline constexpr Int kMaxOperands = 12;
/// One number of elements for each operand.
using Offsets = std::array<Int, kMaxOperands>;

struct Loop {
  Int extent = 1;
  Offsets strides{};

  Offsets advanced(Offsets offsets, Int steps) const {
    if (steps == 0) return offsets;
    for (Int i = 0; i < kMaxOperands; ++i) offsets[i] += steps * strides[i];
    return offsets;
  }
};

struct LoopNest {
  Vector<Loop> loops;  ///< The outermost first.
  Offsets start{};

  Int count() const;
  Offsets at(Int iteration) const;
  /// Removes the innermost loop and returns it; a loop of one step if there is none.
  Loop take_inner();
};

/// An operand that is visited at start + i * step in each dimension; at i if they are empty.
struct Walk {
  Layout layout;
  Ints start;
  Ints step;
};

enum class LoopOrder : std::uint8_t { kByFirstOperand, kAsGiven };

/// Nests of as few loops as possible that together visit each index of `shape` once. There is one
/// unless `shape` is empty or blocks cut a dimension unevenly.
Vector<LoopNest> loop_nests(const Shape& shape, std::span<const Walk> operands,
                            LoopOrder order = LoopOrder::kByFirstOperand);

/// A nest whose two innermost loops are left to the kernel.
struct Sheet {
  LoopNest outer;
  Loop rows;
  Loop columns;

  Int row_count() const { return outer.count() * rows.extent; }

  /// Calls `body(offsets, count)` for each run of rows within `range`.
  template <class Body>
  void for_each_run(Interval range, const Body& body) const {
    // A small step would take as long to divide as to run.
    if (range.begin == 0 && range.end > 0 && range.end <= rows.extent)
      return body(outer.start, range.end);
    for (Int row = range.begin; row < range.end;) {
      const Int first = row % rows.extent;
      const Int count = std::min(rows.extent - first, range.end - row);
      body(rows.advanced(outer.at(row / rows.extent), first), count);
      row += count;
    }
  }
};

/// `nests` with their innermost loops cut to at most `max_columns`, so that threads can share them.
Vector<Sheet> sheets_of(Vector<LoopNest> nests, Int max_columns);

}  // namespace tfc
