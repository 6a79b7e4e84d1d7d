// Running sums and products along the last dimension.
#include <numeric>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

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

Routine prepare(const Scan& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return scan<T>(op, tensors, threads); });
}

}  // namespace tfc::portable
