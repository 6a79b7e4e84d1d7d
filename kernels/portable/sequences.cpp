// The ops that go along the last dimension in order.
#include <cmath>
#include <numeric>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

template <class T>
Routine sort(Tensors tensors, Int threads) {
  const Rows<T> operand(tensors, 0);
  const Rows<Int> result(tensors, 1);
  const Int length = operand.length();
  return routine_of_items<Int>(
      threads, result.count(), std::array{length, length},
      [=](const Call& call, Int row, const auto& buffers) {
        const T* values = operand.read(call, row, reinterpret_cast<T*>(buffers[0]));
        Int* positions = buffers[1];
        std::iota(positions, positions + length, 0);
        // NaN counts as the greatest, since a sort needs a total order.
        std::partial_sort(
            positions, positions + result.length(), positions + length, [&](Int a, Int b) {
              if (values[a] > values[b] || values[a] < values[b]) return values[a] > values[b];
              return std::pair(std::isnan(values[a]), b) > std::pair(std::isnan(values[b]), a);
            });
        result.write(call, row, positions);
      });
}

template <class T>
Routine scan(const Scan& op, Tensors tensors, Int threads) {
  const Rows<T> operand(tensors, 0);
  const Rows<T> result(tensors, 1);
  return routine_of_items<T>(
      threads, result.count(), std::array{result.length()},
      [=, adds = op.reduction == Reduction::Sum](const Call& call, Int row, const auto& buffers) {
        const T* values = operand.read(call, row, buffers[0]);
        std::partial_sum(values, values + result.length(), buffers[0],
                         [&](T total, T value) { return adds ? total + value : total * value; });
        result.write(call, row, buffers[0]);
      });
}

}  // namespace

Routine prepare(const Sort& /*op*/, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return sort<T>(tensors, threads); });
}

Routine prepare(const Scan& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return scan<T>(op, tensors, threads); });
}

}  // namespace tfc::portable
