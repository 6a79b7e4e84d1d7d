#include <cmath>

#include "kernels/copier.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

template <class T>
T updated(Update update, T old, T value) {
  switch (update) {
    case Update::Replace: return value;
    case Update::Add: return old + value;
    case Update::Multiply: return old * value;
    case Update::Max: return old > value || std::isnan(old) ? old : value;
    case Update::Min: return old < value || std::isnan(old) ? old : value;
  }
  std::unreachable();
}

/// On one thread, since indices may repeat and their order counts.
template <class T>
Routine scatter(const Scatter& op, Tensors tensors) {
  const Tensor& table = tensors[0];
  const Copier copier(table.shape(), size_of(table.type.dtype), {.layout = tensors[3].layout},
                      {.layout = table.layout});
  const Converter<Int> indices(tensors[1].type.dtype);
  const Rows<T> rows(tensors, 2);
  const Rows<T> result(tensors, 3);
  const Int width = result.length();
  return routine_of_items<T>(
      1, 1, std::array{width, width},
      [=, places = tensors[1].layout](const Call& call, Int /*item*/, const auto& buffers) {
        copier.run(call.tensors[3], call.tensors[0]);
        for (Int row = 0; row < rows.count(); ++row) {
          Int index = 0;
          indices.load(call.tensors[1], places.offset(0, row), 1, 1, &index);
          if (index < 0 && op.skips_negative) continue;
          if (index < 0 || index >= result.count())
            return call.fault->report("index {} is not in [0, {})", index, result.count());
          const T* values = rows.read(call, row, buffers[0]);
          if (op.update != Update::Replace) {
            const T* old = result.read(call, index, buffers[1]);
            for (Int i = 0; i < width; ++i) buffers[1][i] = updated(op.update, old[i], values[i]);
            values = buffers[1];
          }
          result.write(call, index, values);
        }
      });
}

}  // namespace

Routine prepare(const Scatter& op, Tensors tensors, Int /*threads*/) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return scatter<T>(op, tensors); });
}

}  // namespace tfc::portable
