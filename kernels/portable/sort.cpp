// Sorts by integer keys, whose order is total: NaN is the greatest value, and the zeros are equal.
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

/// A key above a position. In ascending order, greater values and then earlier ones come first.
template <class T>
using Entry = std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>;
constexpr unsigned kPositionBits = 32;

template <class T>
Entry<T> entry_of(T value, Int position) {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Key kSign = ~(~Key{0} >> 1U);
  Key key = 0;
  if constexpr (std::is_floating_point_v<T>) {
    // The sum is +0 for whatever compares equal to zero.
    const auto bits = std::bit_cast<Key>(value + T{0});
    key = std::isnan(value) ? ~Key{0} : bits ^ ((bits & kSign) != 0 ? ~Key{0} : kSign);
  } else {
    key = static_cast<Key>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
  return Entry<T>{static_cast<Key>(~key)} << kPositionBits | static_cast<std::uint32_t>(position);
}

template <class T>
Int position_of(Entry<T> entry) {
  return static_cast<std::uint32_t>(entry);
}

/// Fills `best` in one pass. Few values exceed the least that is kept, so most are only compared.
template <class T>
void select_best(std::span<const T> values, std::span<Entry<T>> best) {
  constexpr Int kBlock = 32;
  const Int length = std::ssize(values);
  for (Int i = 0; i < std::ssize(best); ++i) best[i] = entry_of(values[i], i);
  std::make_heap(best.begin(), best.end());
  T least = values[position_of<T>(best.front())];
  for (Int first = std::ssize(best); first < length; first += kBlock) {
    if (first + kBlock <= length) {
      int beaten = 0;
      for (Int i = 0; i < kBlock; ++i) beaten += values[first + i] <= least ? 1 : 0;
      if (beaten == kBlock) continue;
    }
    for (Int i = first; i < std::min(first + kBlock, length); ++i) {
      if (values[i] <= least) continue;
      const Entry<T> entry = entry_of(values[i], i);
      if (entry > best.front()) continue;
      std::pop_heap(best.begin(), best.end());
      best.back() = entry;
      std::push_heap(best.begin(), best.end());
      least = values[position_of<T>(best.front())];
    }
  }
  std::sort(best.begin(), best.end());
}

/// A radix sort, a byte of the key at a time. The result is in one of the two buffers.
template <class T>
const Entry<T>* sort_all(std::span<const T> values, Entry<T>* entries, Entry<T>* spare) {
  const Int length = std::ssize(values);
  Entry<T> differing = 0;
  for (Int i = 0; i < length; ++i) {
    entries[i] = entry_of(values[i], i);
    differing |= entries[i] ^ entries[0];
  }
  for (unsigned shift = kPositionBits; shift < kPositionBits + 8 * sizeof(T); shift += 8) {
    const auto digit = [shift](Entry<T> entry) {
      return static_cast<std::uint8_t>(entry >> shift);
    };
    if (digit(differing) == 0) continue;
    std::array<std::uint32_t, 256> places{};
    for (Int i = 0; i < length; ++i) ++places[digit(entries[i])];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::uint32_t{0});
    for (Int i = 0; i < length; ++i) spare[places[digit(entries[i])]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

template <class T>
Routine sort(Tensors tensors, Int threads) {
  constexpr Int kShortRow = 48;
  constexpr Int kValuesPerKept = 40;
  const Rows<T> operand(tensors, 0);
  const Rows<Int> result(tensors, 1);
  const Int length = operand.length();
  const Int count = result.length();
  const bool selects = length <= kShortRow || count * kValuesPerKept <= length;
  const std::array lengths{ceil_div(length, 2), selects ? count : length, selects ? 0 : length,
                           count};
  const auto run = [=](const Call& call, Int row, const auto& buffers) {
    const std::span values(operand.read(call, row, reinterpret_cast<T*>(buffers[0])), length);
    if (selects) select_best<T>(values, std::span(buffers[1], count));
    const Entry<T>* sorted = selects ? buffers[1] : sort_all<T>(values, buffers[1], buffers[2]);
    auto* positions = reinterpret_cast<Int*>(buffers[3]);
    std::transform(sorted, sorted + count, positions, position_of<T>);
    result.write(call, row, positions);
  };
  return routine_of_items<Entry<T>>(std::min(threads, result.count()), result.count(), lengths,
                                    run);
}

}  // namespace

Routine prepare(const Sort& /*op*/, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return sort<T>(tensors, threads); });
}

}  // namespace tfc::portable
