#include "compiler/memory/occupancy.hpp"

#include <algorithm>

namespace tfc {
namespace {

using Intervals = std::vector<Interval>;

void add(Intervals& ranges, Interval taken) {
  const auto first = std::ranges::lower_bound(ranges, taken.begin, {}, &Interval::end);
  const auto last = std::ranges::upper_bound(ranges, taken.end, {}, &Interval::begin);
  if (first == last) {
    ranges.insert(first, taken);
    return;
  }
  *first = {.begin = std::min(taken.begin, first->begin), .end = std::max(taken.end, last[-1].end)};
  ranges.erase(first + 1, last);
}

Int lowest_free(const std::vector<const Intervals*>& obstacles, Int bytes, Int most_gaps) {
  Int offset = 0;
  for (Int gaps = 0; gaps < most_gaps; ++gaps) {
    const Int before = offset;
    for (const Intervals* ranges : obstacles) {
      const auto next = std::ranges::upper_bound(*ranges, offset, {}, &Interval::end);
      if (next != ranges->end() && next->begin < offset + bytes) offset = next->end;
    }
    if (offset == before) return offset;
  }
  for (const Intervals* ranges : obstacles) offset = std::max(offset, ranges->back().end);
  return offset;
}

}  // namespace

Int Occupancy::place(const Lifetime& buffer, Int most_gaps) {
  std::vector<const Intervals*> obstacles;
  std::vector<Intervals*> records;
  const auto visit = [&](Intervals& others, Intervals& own) {
    if (!others.empty()) obstacles.push_back(&others);
    records.push_back(&own);
  };
  // The nodes that hold its start, and then the fewest that make up its life.
  for (Int node = steps_ + buffer.first; node > 0; node /= 2) {
    visit(covering_[node], starting_[node]);
  }
  for (Int begin = steps_ + buffer.first, end = steps_ + buffer.last + 1; begin < end;
       begin = (begin + 1) / 2, end /= 2) {
    if (begin % 2 == 1) visit(starting_[begin], covering_[begin]);
    if (end % 2 == 1) visit(starting_[end - 1], covering_[end - 1]);
  }

  const Int offset = lowest_free(obstacles, buffer.bytes, most_gaps);
  for (Intervals* ranges : records) add(*ranges, {.begin = offset, .end = offset + buffer.bytes});
  return offset;
}

}  // namespace tfc
