#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/copy/loops.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

constexpr Int kChunk = 256;

template <class T>
T identity_of(Reduction reduction, DType dtype) {
  if (reduction != Reduction::Max && reduction != Reduction::Min)
    return reduction == Reduction::Product ? 1 : 0;
  const bool is_max = reduction == Reduction::Max;
  if constexpr (std::is_floating_point_v<T>) {
    return is_max ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::infinity();
  } else {
    return visit_dtype(dtype, [&]<class Stored>(Stored) -> T {
      if constexpr (std::is_integral_v<Stored>) {
        return is_max ? std::numeric_limits<Stored>::lowest() : std::numeric_limits<Stored>::max();
      }
      return 0;
    });
  }
}

template <class T>
void accumulate(Reduction reduction, const T* values, Int count, T* totals, Int stride) {
  const auto fold = [&](const auto& combine) {
    if (stride == 0) {
      *totals = std::accumulate(values, values + count, *totals, combine);
      return;
    }
    for (Int i = 0; i < count; ++i) totals[i * stride] = combine(totals[i * stride], values[i]);
  };
  switch (reduction) {
    case Reduction::Sum:
    case Reduction::Mean: fold(std::plus<T>()); break;
    case Reduction::Product: fold(std::multiplies<T>()); break;
    case Reduction::Max: fold([](T a, T b) { return a > b || std::isnan(a) ? a : b; }); break;
    case Reduction::Min: fold([](T a, T b) { return a < b || std::isnan(a) ? a : b; }); break;
  }
}

/// Walks the operand in its own order, into plain totals in scratch memory.
template <class T>
Routine reduce(const Reduce& op, Tensors tensors) {
  const Type& result = tensors[1].type;
  const std::array<Walk, 2> walks{
      {{.layout = tensors[0].layout}, {.layout = plain_layout(result.shape)}}};
  const Vector<Sheet> sheets = sheets_of(loop_nests(tensors[0].shape(), walks), kChunk);
  const Converter<T> converter(tensors[0].type.dtype);
  const Rows<T> rows(tensors, 1);
  const Int count = result.count();
  const Int terms = tensors[0].type.count() / count;
  const T identity = identity_of<T>(op.reduction, result.dtype);
  auto run = [=, reduction = op.reduction](const Call& call) {
    T* totals = reinterpret_cast<T*>(call.scratch);
    std::fill_n(totals, count, identity);
    std::array<T, kChunk> buffer{};
    for (const Sheet& sheet : sheets) {
      const auto& [columns, strides] = sheet.columns;
      sheet.for_each_run({.end = sheet.row_count()}, [&](Offsets at, Int run_rows) {
        for (Int row = 0; row < run_rows; ++row, at = sheet.rows.advanced(at, 1)) {
          const T* values =
              converter.read(call.tensors[0], at[0], strides[0], columns, buffer.data());
          accumulate(reduction, values, columns, totals + at[1], strides[1]);
        }
      });
    }
    if (reduction == Reduction::Mean && (terms > 0 || std::is_floating_point_v<T>)) {
      for (Int i = 0; i < count; ++i) totals[i] /= static_cast<T>(terms);
    }
    for (Int row = 0; row < rows.count(); ++row)
      rows.write(call, row, totals + row * rows.length());
  };
  return {.run = std::move(run), .scratch_bytes = count * Int{sizeof(T)}};
}

}  // namespace

Routine prepare(const Reduce& op, Tensors tensors, Int /*threads*/) {
  const DType dtype = tensors[1].type.dtype;
  if (is_float(dtype)) return reduce<double>(op, tensors);
  return dtype == DType::U64 ? reduce<std::uint64_t>(op, tensors) : reduce<Int>(op, tensors);
}

}  // namespace tfc::portable
