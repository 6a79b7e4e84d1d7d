#include <cmath>

#include "kernels/copy/copier.hpp"
#include "kernels/portable/indices.hpp"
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

/// Applies in turn the rows whose indices are among `owned`. `work` is the thread's own scratch.
using Updater = Closure<void(const Call&, const Int* indices, Interval owned, std::byte* work)>;

/// Two rows of any compute type.
Int work_bytes(Tensors tensors) {
  return round_up(2 * tensors[0].shape()[1] * Int{sizeof(double)}, kAlignment);
}

/// For any dtype and layout.
template <class T>
Updater converting_updater(Update update, Tensors tensors) {
  return [update, rows = Rows<T>(tensors, 2), result = Rows<T>(tensors, 3)](
             const Call& call, const Int* indices, Interval owned, std::byte* work) {
    T* buffer = reinterpret_cast<T*>(work);
    const Int width = result.length();
    for (Int row = 0; row < rows.count(); ++row) {
      if (!owned.contains(indices[row])) continue;
      const T* values = rows.read(call, row, buffer + width);
      const T* old = result.read(call, indices[row], buffer);
      for (Int i = 0; i < width; ++i) buffer[i] = updated(update, old[i], values[i]);
      result.write(call, indices[row], buffer);
    }
  };
}

/// The rows of a scatter in which neither they nor the result have gaps within a row.
struct DenseRows {
  Int count;
  Int width;
  Int pitch;
  Int result_pitch;
};

template <class T, Update kUpdate>
Updater direct_updater(DenseRows rows) {
  return [rows](const Call& call, const Int* indices, Interval owned, std::byte* /*work*/) {
    const auto [count, width, pitch, result_pitch] = rows;
    const T* all_values = reinterpret_cast<const T*>(call.tensors[2]);
    T* result = reinterpret_cast<T*>(call.tensors[3]);
    for (Int row = 0; row < count; ++row) {
      if (!owned.contains(indices[row])) continue;
      const T* __restrict values = all_values + row * pitch;
      T* __restrict cells = result + indices[row] * result_pitch;
      if (width == 1) {
        *cells = updated(kUpdate, *cells, *values);
        continue;
      }
      for (Int i = 0; i < width; ++i) cells[i] = updated(kUpdate, cells[i], values[i]);
    }
  };
}

template <class T>
Updater direct_updater(Update update, DenseRows rows) {
  switch (update) {
    case Update::Replace: return direct_updater<T, Update::Replace>(rows);
    case Update::Add: return direct_updater<T, Update::Add>(rows);
    case Update::Multiply: return direct_updater<T, Update::Multiply>(rows);
    case Update::Max: return direct_updater<T, Update::Max>(rows);
    case Update::Min: return direct_updater<T, Update::Min>(rows);
  }
  std::unreachable();
}

Updater updater_for(Update update, Tensors tensors) {
  const DType dtype = tensors[0].type.dtype;
  const Int width = tensors[0].shape()[1];
  const auto has_dense_rows = [&](const Tensor& tensor) {
    return !tensor.layout.is_blocked() && (width == 1 || tensor.layout.strides[1] == 1);
  };
  if (has_dense_rows(tensors[2]) && has_dense_rows(tensors[3])) {
    const DenseRows rows{.count = tensors[2].shape()[0],
                         .width = width,
                         .pitch = tensors[2].layout.strides[0],
                         .result_pitch = tensors[3].layout.strides[0]};
    if (dtype == DType::F32) return direct_updater<float>(update, rows);
    if (dtype == DType::I32) return direct_updater<std::int32_t>(update, rows);
    if (dtype == DType::I64) return direct_updater<std::int64_t>(update, rows);
    if (update == Update::Replace && size_of(dtype) == 1)
      return direct_updater<std::uint8_t, Update::Replace>(rows);
    if (update == Update::Replace && size_of(dtype) == 2)
      return direct_updater<std::uint16_t, Update::Replace>(rows);
  }
  return visit_compute_type(dtype,
                            [&]<class T>(T) { return converting_updater<T>(update, tensors); });
}

}  // namespace

Routine prepare(const Scatter& op, Tensors tensors, Int threads) {
  constexpr Int kWideRow = 16;
  const Tensor& table = tensors[0];
  const Int extent = table.shape()[0];
  const Copier copier(table.shape(), size_of(table.type.dtype), {.layout = tensors[3].layout},
                      {.layout = table.layout});
  const Indices indices(tensors[1], extent, threads, op.skips_negative);
  // Indices may repeat and their order counts, so threads divide the table, and each looks at
  // every index. That pays only for wide rows.
  const Int updaters = table.shape()[1] >= kWideRow ? threads : 1;
  const Int own_bytes = work_bytes(tensors);
  auto run = [=, update = updater_for(op.update, tensors)](const Call& call) {
    if (!indices.read(call, call.tensors[1])) return;
    if (call.tensors[3] != call.tensors[0]) {
      parallel(call, threads,
               [&](Int thread) { copier.run(call.tensors[3], call.tensors[0], thread, threads); });
    }
    parallel_for(call, updaters, extent, [&](Interval owned, Int thread) {
      update(call, Indices::values(call), owned,
             call.scratch + indices.scratch_bytes() + thread * own_bytes);
    });
  };
  return {.run = std::move(run),
          .threads = threads,
          .scratch_bytes = indices.scratch_bytes() + updaters * own_bytes};
}

}  // namespace tfc::portable
