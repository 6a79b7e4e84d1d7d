#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

/// A binary search with no branch on the data, since no predictor could learn one.
template <class T, class Passes>
Int count_passed(const T* entries, Int count, const Passes& passes) {
  if (count == 0) return 0;
  const T* first = entries;
  for (; count > 1; count -= count / 2) first += passes(first[count / 2]) ? count / 2 : 0;
  return first - entries + (passes(*first) ? 1 : 0);
}

template <class T>
Routine search(const Search& op, Tensors tensors, Int threads) {
  const Rows<T> sorted(tensors, 0);
  const Rows<T> values(tensors, 1);
  const Rows<Int> counts(tensors, 2);
  const auto run = [=, passes_equal = op.passes_equal](const Call& call, Int row,
                                                       const auto& buffers) {
    const T* entries = sorted.read(call, row, reinterpret_cast<T*>(buffers[0]));
    const T* sought = values.read(call, row, reinterpret_cast<T*>(buffers[1]));
    for (Int i = 0; i < values.length(); ++i) {
      const T value = sought[i];
      buffers[2][i] =
          passes_equal
              ? count_passed(entries, sorted.length(), [=](T entry) { return !(value < entry); })
              : count_passed(entries, sorted.length(), [=](T entry) { return entry < value; });
    }
    counts.write(call, row, buffers[2]);
  };
  return routine_of_items<Int>(threads, values.count(),
                               std::array{sorted.length(), values.length(), values.length()}, run);
}

}  // namespace

Routine prepare(const Search& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return search<T>(op, tensors, threads); });
}

}  // namespace tfc::portable
