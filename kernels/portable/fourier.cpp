// Transforms a few signals at a time, interleaved so that each has a lane of a vector.

#include "kernels/copy/copier.hpp"
#include "kernels/portable/rows.hpp"
#include "kernels/portable/transformer.hpp"

namespace tfc::portable {
namespace {

constexpr Int kBatch = 8;
/// A longer signal fills vectors by itself in most passes, and a batch would leave the cache.
constexpr Int kLongestBatched = 4096;

/// The tensor with each signal as two rows: its real parts, and then its imaginary ones.
Tensor as_parts(const Tensor& tensor) {
  Ints order = iota(tensor.type.rank());
  std::swap(order.end()[-1], order.end()[-2]);
  Tensor parts = tensor;
  parts.type.shape = permuted(tensor.shape(), order);
  parts.layout = transposed_layout(tensor.layout, order);
  return parts;
}

/// Moves signals between a tensor and a transformer's buffers.
template <class T>
class Batches {
 public:
  /// A buffer's imaginary parts begin `pitch` elements after its real ones.
  Batches(Tensors parts, Int index, Int batch, Int pitch, bool writes)
      : rows_(parts, index), index_(index), batch_(batch), pitch_(pitch) {
    const Tensor& tensor = parts[index];
    const Int length = rows_.length();
    if (!Converter<T>(tensor.type.dtype).is_native() || tensor.layout.is_blocked()) return;
    const auto flat =
        reshaped_layout(tensor.layout, tensor.shape(), {rows_.count() / 2, 2, length});
    if (!flat) return;
    signal_bytes_ = flat->strides[0] * Int{sizeof(T)};
    const Walk stored{.layout = *flat};
    const Walk lanes{.layout = Layout{.strides = {1, pitch, batch}}};
    const auto add_copier = [&](const Walk& outer, const Walk& inner) {
      copiers_.emplace_back(Shape{batch, 2, length}, sizeof(T), writes ? outer : inner,
                            writes ? inner : outer);
    };
    // A transpose is fast only between two dimensions, so the parts are separated afterwards.
    const Walk paired{.layout = Layout{.strides = {1, batch, 2 * batch}}};
    add_copier(stored, paired);
    add_copier(paired, lanes);
  }

  /// Lanes beyond `signals` become zero. `line` has room for a batch.
  void read(const Call& call, Interval signals, T* values, T* line) const {
    if (!copiers_.empty() && signals.size() == batch_) {
      copiers_[0].run(bytes_of(line), address(call, signals));
      return copiers_[1].run(bytes_of(values), bytes_of(line));
    }
    std::fill_n(values, 2 * pitch_, T{0});
    for (Int row = 0; row < 2 * signals.size(); ++row) {
      const T* part = rows_.read(call, 2 * signals.begin + row, line);
      for (Int i = 0; i < rows_.length(); ++i) values[place(row, i)] = part[i];
    }
  }

  void write(const Call& call, Interval signals, T* values, T* line) const {
    if (!copiers_.empty() && signals.size() == batch_) {
      copiers_[1].run(bytes_of(line), bytes_of(values));
      return copiers_[0].run(address(call, signals), bytes_of(line));
    }
    for (Int row = 0; row < 2 * signals.size(); ++row) {
      for (Int i = 0; i < rows_.length(); ++i) line[i] = values[place(row, i)];
      rows_.write(call, 2 * signals.begin + row, line);
    }
  }

 private:
  static std::byte* bytes_of(T* values) { return reinterpret_cast<std::byte*>(values); }
  Int place(Int row, Int sample) const { return row % 2 * pitch_ + sample * batch_ + row / 2; }
  std::byte* address(const Call& call, Interval signals) const {
    return call.tensors[index_] + signals.begin * signal_bytes_;
  }

  Rows<T> rows_;
  Int index_;
  Int batch_;
  Int pitch_;
  /// For a whole batch of evenly spaced signals that need no conversion.
  Vector<Copier> copiers_;
  Int signal_bytes_ = 0;
};

template <class T>
Routine fourier(bool is_inverse, Tensors tensors, Int threads) {
  const Int length = tensors[0].shape().end()[-2];
  const Int count = tensors[0].type.count() / (2 * length);
  const Int batch = count >= kBatch / 2 && length <= kLongestBatched ? kBatch : 1;
  const Transformer<T> transformer(length);
  // The extra cache lines keep the four parts out of each other's sets.
  const Int pitch = transformer.room() * batch + 3 * kAlignment / Int{sizeof(T)};
  const std::array parts{as_parts(tensors[0]), as_parts(tensors[1])};
  const Batches<T> operand(parts, 0, batch, pitch, false);
  const Batches<T> result(parts, 1, batch, pitch, true);
  const auto run = [=](const Call& call, Int item, const auto& buffers) {
    const Interval signals{.begin = item * batch, .end = std::min((item + 1) * batch, count)};
    // Swapping the real and imaginary parts before and after a transform inverts it.
    const auto parts_of = [&](T* buffer) {
      return is_inverse ? Signals<T>{buffer + pitch, buffer} : Signals<T>{buffer, buffer + pitch};
    };
    operand.read(call, signals, buffers[0], buffers[2]);
    const auto [real, imaginary] =
        transformer.run(batch, parts_of(buffers[0]), parts_of(buffers[1]));
    if (is_inverse) {
      for (T* part : {real, imaginary}) {
        for (T& value : std::span(part, length * batch)) value /= static_cast<T>(length);
      }
    }
    result.write(call, signals, is_inverse ? imaginary : real, buffers[2]);
  };
  const Int items = ceil_div(count, batch);
  return routine_of_items<T>(std::min(threads, items), items,
                             std::array{2 * pitch, 2 * pitch, 2 * batch * length}, run);
}

}  // namespace

Routine prepare(const Fourier& op, Tensors tensors, Int threads) {
  return visit_float_type(tensors[0].type.dtype,
                          [&]<class T>(T) { return fourier<T>(op.inverse, tensors, threads); });
}

}  // namespace tfc::portable
