// Lets a kernel treat a tensor of any dtype and layout as plain rows of its last dimension.
#pragma once

#include <algorithm>

#include "kernels/contract/parallel.hpp"
#include "kernels/portable/conversion.hpp"
#include "kernels/portable/portable.hpp"
#include "support/buffer.hpp"

namespace tfc::portable {

/// Where the rows of a tensor lie. They are numbered in row-major order.
class RowMap {
 public:
  explicit RowMap(const Tensor& tensor);

  Int count() const { return count_; }
  Int length() const { return length_; }

  /// Calls `body(offset, stride, first, count)` for each evenly spaced run of elements of `row`.
  template <class Body>
  void for_each_run(Int row, const Body& body) const {
    const Int base = pitch_ >= 0 ? row * pitch_ : offset_of(row);
    for (Int first = 0; first < length_; first += run_) {
      const Int offset = first == 0 ? 0 : layout_.offset(std::ssize(leading_), first);
      body(base + offset, stride_, first, std::min(run_, length_ - first));
    }
  }
  bool is_one_run() const { return run_ >= length_; }

 private:
  Int offset_of(Int row) const;

  Layout layout_;
  Shape leading_;
  Int count_ = 1;
  Int length_ = 1;
  Int pitch_ = -1;  ///< Negative if the rows are not evenly spaced.
  Int run_ = 1;
  Int stride_ = 1;
};

/// The rows of tensor number `index` of a call, as values of the compute type `T`.
template <class T>
class Rows : public RowMap {
 public:
  Rows(Tensors tensors, Int index)
      : RowMap(tensors[index]), converter_(tensors[index].type.dtype), index_(index) {}

  /// The row's values. They are in `buffer` unless they can be read in place.
  const T* read(const Call& call, Int row, T* buffer) const {
    const T* values = buffer;
    for_each_run(row, [&](Int offset, Int stride, Int first, Int count) {
      if (is_one_run()) {
        values = converter_.read(call.tensors[index_], offset, stride, count, buffer);
      } else {
        converter_.load(call.tensors[index_], offset, stride, count, buffer + first);
      }
    });
    return values;
  }

  void write(const Call& call, Int row, const T* values) const {
    for_each_run(row, [&](Int offset, Int stride, Int first, Int count) {
      converter_.store(call.tensors[index_], offset, stride, count, values + first);
    });
  }

 private:
  Converter<T> converter_;
  Int index_;
};

/// The matrix of `operand` that takes part in matrix number `batch` of `result`.
Int broadcast_batch(const Shape& operand, const Shape& result, Int batch);

/// A routine that calls `body(call, item, buffers)` for each of `items`. Each thread has its own
/// buffers of `T`, of the given lengths.
template <class T, std::size_t kBuffers, class Body>
Routine routine_of_items(Int threads, Int items, const std::array<Int, kBuffers>& lengths,
                         Body body) {
  std::array<Int, kBuffers> offsets{};
  Int bytes = 0;
  for (std::size_t i = 0; i < kBuffers; ++i) {
    offsets[i] = bytes;
    bytes += round_up(lengths[i] * Int{sizeof(T)}, kAlignment);
  }
  auto run = [=, body = std::move(body)](const Call& call) {
    parallel_for(call, threads, items, [&](Interval share, Int thread) {
      std::array<T*, kBuffers> buffers{};
      for (std::size_t i = 0; i < kBuffers; ++i) {
        buffers[i] = reinterpret_cast<T*>(call.scratch + thread * bytes + offsets[i]);
      }
      for (Int item = share.begin; item < share.end; ++item) body(call, item, buffers);
    });
  };
  return {.run = std::move(run), .threads = threads, .scratch_bytes = threads * bytes};
}

}  // namespace tfc::portable
