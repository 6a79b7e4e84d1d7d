// A stable sort of a short list that, unlike std::stable_sort, takes no memory from the heap.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>

namespace tfc {

template <class Range, class Compare = std::ranges::less, class Projection = std::identity>
void insertion_sort(Range& items, Compare compare = {}, Projection key = {}) {
  const auto first = std::ranges::begin(items);
  for (auto next = first; next != std::ranges::end(items); ++next) {
    std::rotate(std::ranges::upper_bound(first, next, std::invoke(key, *next), compare, key), next,
                std::next(next));
  }
}

}  // namespace tfc
