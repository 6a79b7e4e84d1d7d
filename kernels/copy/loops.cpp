#include "kernels/copy/loops.hpp"

#include <cstdlib>
#include <numeric>
#include <ranges>

#include "support/insertion_sort.hpp"

namespace tfc {
namespace {

Offsets offsets_at(std::span<const Walk> operands, Int dim, Int index) {
  Offsets offsets{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto& [layout, start, step] = operands[i];
    offsets[i] = layout.offset(dim, start.empty() ? index : start[dim] + index * step[dim]);
  }
  return offsets;
}

/// Nests that cover one dimension. Blocks make offsets periodic, and evenly spaced within runs.
Vector<LoopNest> segments_of(std::span<const Walk> operands, Int dim, Int extent) {
  const auto distance = [&](Int from, Int to) {
    Offsets result = offsets_at(operands, dim, to);
    std::ranges::transform(result, offsets_at(operands, dim, from), result.begin(), std::minus());
    return result;
  };
  Int period = 1;
  for (const Walk& operand : operands) period = std::lcm(period, operand.layout.block_of(dim));

  Vector<LoopNest> segments;
  const auto add_runs = [&](Interval range, Int repeats) {
    for (Int first = range.begin; first < range.end && repeats > 0;) {
      Loop run{.strides = first + 1 < range.end ? distance(first, first + 1) : Offsets{}};
      while (first + run.extent < range.end &&
             distance(first + run.extent - 1, first + run.extent) == run.strides) {
        ++run.extent;
      }
      const Loop periods{.extent = repeats,
                         .strides = repeats > 1 ? distance(first, first + period) : Offsets{}};
      segments.push_back({.loops = {periods, run}, .start = offsets_at(operands, dim, first)});
      first += run.extent;
    }
  };
  add_runs({.begin = 0, .end = period}, extent / period);
  add_runs({.begin = extent - extent % period, .end = extent}, 1);
  return segments;
}

void simplify(LoopNest& nest, LoopOrder order) {
  std::erase_if(nest.loops, [](const Loop& loop) { return loop.extent == 1; });
  if (order == LoopOrder::kByFirstOperand) {
    insertion_sort(nest.loops, std::greater(),
                   [](const Loop& loop) { return std::abs(loop.strides[0]); });
  }
  Vector<Loop> merged;
  for (const Loop& loop : nest.loops) {
    if (!merged.empty() && merged.back().strides == loop.advanced({}, loop.extent)) {
      merged.back() = {.extent = merged.back().extent * loop.extent, .strides = loop.strides};
    } else {
      merged.push_back(loop);
    }
  }
  nest.loops = std::move(merged);
}

}  // namespace

Int LoopNest::count() const {
  Int total = 1;
  for (const Loop& loop : loops) total *= loop.extent;
  return total;
}

Offsets LoopNest::at(Int iteration) const {
  if (iteration == 0) return start;
  Offsets offsets = start;
  for (const Loop& loop : std::views::reverse(loops)) {
    offsets = loop.advanced(offsets, iteration % loop.extent);
    iteration /= loop.extent;
  }
  return offsets;
}

Loop LoopNest::take_inner() {
  if (loops.empty()) return {};
  const Loop inner = loops.back();
  loops.pop_back();
  return inner;
}

Vector<LoopNest> loop_nests(const Shape& shape, std::span<const Walk> operands, LoopOrder order) {
  Vector<LoopNest> nests(1);
  for (Int dim = 0; dim < std::ssize(shape); ++dim) {
    Vector<LoopNest> extended;
    for (const LoopNest& segment : segments_of(operands, dim, shape[dim])) {
      for (LoopNest nest : nests) {
        nest.loops.append_range(segment.loops);
        std::ranges::transform(nest.start, segment.start, nest.start.begin(), std::plus());
        extended.push_back(std::move(nest));
      }
    }
    nests = std::move(extended);
  }
  for (LoopNest& nest : nests) simplify(nest, order);
  return nests;
}

Vector<Sheet> sheets_of(Vector<LoopNest> nests, Int max_columns) {
  Vector<Sheet> sheets;
  for (LoopNest& nest : nests) {
    Loop columns = nest.take_inner();
    if (const Int whole = columns.extent / max_columns; columns.extent > max_columns) {
      sheets.push_back({.outer = nest,
                        .rows = {.extent = whole, .strides = columns.advanced({}, max_columns)},
                        .columns = {.extent = max_columns, .strides = columns.strides}});
      nest.start = columns.advanced(nest.start, whole * max_columns);
      columns.extent %= max_columns;
    }
    if (columns.extent == 0) continue;
    const Loop rows = nest.take_inner();
    sheets.push_back({.outer = std::move(nest), .rows = rows, .columns = columns});
  }
  return sheets;
}

}  // namespace tfc
