// Convolution, its gradients, and matrix multiplication.

#include <numeric>
#include <optional>

#include "kernels/portable/rows.hpp"
#include "kernels/portable/window_walk.hpp"

namespace tfc::portable {
namespace {

template <class T>
void add_scaled(T factor, const T* values, Int count, T* sums) {
  for (Int i = 0; i < count; ++i) sums[i] += factor * values[i];
}

/// A row of sums whose terms are added in blocks, so that a deep product does not drift.
template <class T>
class BlockedSums {
 public:
  /// Each sum gets one term in every `rows_per_term` calls of `add`.
  BlockedSums(T* totals, T* block, Int length, Int rows_per_term = 1)
      : totals_(totals), block_(block), length_(length), rows_(kTermsPerBlock * rows_per_term) {
    std::fill_n(totals_, length_, 0);
  }

  /// Leaves out the terms where `mask`, if there is one, is 0.
  void add(T factor, const T* values, Int first, Int count, const T* mask = nullptr) {
    if (added_++ == rows_) start_block();
    if (mask == nullptr) return add_scaled(factor, values, count, current_ + first);
    for (Int i = 0; i < count; ++i) {
      if (mask[i] != 0) current_[first + i] += factor * values[i];
    }
  }

  const T* finish() {
    if (current_ == block_) add_scaled<T>(1, block_, length_, totals_);
    return totals_;
  }

 private:
  static constexpr Int kTermsPerBlock = 256;

  void start_block() {
    finish();
    std::fill_n(block_, length_, 0);
    current_ = block_;
    added_ = 1;
  }

  T* totals_;
  T* block_;
  /// The first block is summed in the totals themselves.
  T* current_ = totals_;
  Int length_;
  Int rows_;
  Int added_ = 0;
};

/// A filter's last three dimensions. Its rows are numbered by tap, input and group.
struct FilterChannels {
  Int inputs;
  Int groups;
  Int outputs;

  explicit FilterChannels(const Tensor& filter)
      : inputs(filter.shape().end()[-3]),
        groups(filter.shape().end()[-2]),
        outputs(filter.shape().end()[-1]) {}

  /// Calls `body(filter row, input channel, first output channel)` for the rows of `tap`.
  template <class Body>
  void for_each_row(Int tap, const Body& body) const {
    for (Int input = 0; input < inputs; ++input) {
      for (Int group = 0; group < groups; ++group) {
        body((tap * inputs + input) * groups + group, group * inputs + input, group * outputs);
      }
    }
  }
};

template <class T>
Routine convolution(const Convolution& op, Tensors tensors, Int threads) {
  const WindowWalk walk(op.window.fixed());
  Vector<T> padding;
  for (const std::uint8_t bits : op.padding)
    padding.push_back(
        static_cast<T>(tensors[0].type.dtype == DType::I8 ? static_cast<std::int8_t>(bits) : bits));
  const Rows<T> image(tensors, 0);
  const Rows<T> filter(tensors, 1);
  const std::optional<Rows<T>> mask =
      tensors.size() > 3 ? std::optional(Rows<T>(tensors, 2)) : std::nullopt;
  const Rows<T> result(tensors, std::ssize(tensors) - 1);
  const FilterChannels channels(tensors[1]);
  return routine_of_items<T>(
      threads, result.count(),
      std::array{image.length(), filter.length(), result.length(), result.length(),
                 mask ? mask->length() : 0},
      [=](const Call& call, Int pixel, const auto& buffers) {
        BlockedSums<T> sums(buffers[2], buffers[3], result.length(), channels.groups);
        const auto add_tap = [&](const T* values, Int tap) {
          const T* has_term = mask ? mask->read(call, tap, buffers[4]) : nullptr;
          channels.for_each_row(tap, [&](Int row, Int input, Int output) {
            sums.add(values[input], filter.read(call, row, buffers[1]), output, channels.outputs,
                     has_term);
          });
        };
        Int next_tap = 0;
        const auto add_padding_before = [&](Int end) {
          for (Int tap = next_tap; tap < end && !padding.empty(); ++tap)
            add_tap(padding.data(), tap);
          next_tap = end + 1;
        };
        walk.for_each_source(pixel, [&](Int source, Int tap) {
          add_padding_before(tap);
          add_tap(image.read(call, source, buffers[0]), tap);
        });
        add_padding_before(walk.tap_count());
        result.write(call, pixel, sums.finish());
      });
}

template <class T>
Routine input_gradient(const WindowWalk& walk, Tensors tensors, Int threads) {
  const Rows<T> gradient(tensors, 0);
  const Rows<T> filter(tensors, 1);
  const Rows<T> result(tensors, 2);
  const FilterChannels channels(tensors[1]);
  return routine_of_items<T>(
      threads, result.count(), std::array{gradient.length(), filter.length(), result.length()},
      [=](const Call& call, Int pixel, const auto& buffers) {
        T* sums = buffers[2];
        std::fill_n(sums, result.length(), 0);
        walk.for_each_reader(pixel, [&](Int reader, Int tap) {
          const T* values = gradient.read(call, reader, buffers[0]);
          channels.for_each_row(tap, [&](Int row, Int input, Int output) {
            const T* weights = filter.read(call, row, buffers[1]);
            sums[input] +=
                std::inner_product(weights, weights + channels.outputs, values + output, T{0});
          });
        });
        result.write(call, pixel, sums);
      });
}

/// In double, since each sum runs over the whole batch.
Routine filter_gradient(const WindowWalk& walk, Tensors tensors, Int threads) {
  const Rows<double> image(tensors, 0);
  const Rows<double> gradient(tensors, 1);
  const Rows<double> result(tensors, 2);
  const FilterChannels channels(tensors[2]);
  const Int rows = channels.inputs * channels.groups;
  return routine_of_items<double>(
      threads, walk.tap_count(),
      std::array{image.length(), gradient.length(), rows * channels.outputs},
      [=](const Call& call, Int wanted_tap, const auto& buffers) {
        double* sums = buffers[2];
        std::fill_n(sums, rows * channels.outputs, 0);
        for (Int pixel = 0; pixel < gradient.count(); ++pixel) {
          walk.for_each_source(pixel, [&](Int source, Int tap) {
            if (tap != wanted_tap) return;
            const double* values = image.read(call, source, buffers[0]);
            const double* slopes = gradient.read(call, pixel, buffers[1]);
            channels.for_each_row(0, [&](Int row, Int input, Int output) {
              add_scaled(values[input], slopes + output, channels.outputs,
                         sums + row * channels.outputs);
            });
          });
        }
        for (Int row = 0; row < rows; ++row) {
          result.write(call, wanted_tap * rows + row, sums + row * channels.outputs);
        }
      });
}

template <class T>
Routine matmul(Tensors tensors, Int threads) {
  const Rows<T> left(tensors, 0);
  const Rows<T> right(tensors, 1);
  const Rows<T> result(tensors, 2);
  const std::array shapes = {tensors[0].shape(), tensors[1].shape(), tensors[2].shape()};
  const Int height = shapes[2].end()[-2];
  return routine_of_items<T>(
      threads, result.count(),
      std::array{left.length(), right.length(), result.length(), result.length()},
      [=](const Call& call, Int row, const auto& buffers) {
        const Int left_row =
            broadcast_batch(shapes[0], shapes[2], row / height) * height + row % height;
        const Int right_row = broadcast_batch(shapes[1], shapes[2], row / height) * left.length();
        const T* values = left.read(call, left_row, buffers[0]);
        BlockedSums<T> sums(buffers[2], buffers[3], result.length());
        for (Int k = 0; k < left.length(); ++k)
          sums.add(values[k], right.read(call, right_row + k, buffers[1]), 0, result.length());
        result.write(call, row, sums.finish());
      });
}

}  // namespace

Routine prepare(const Convolution& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return convolution<T>(op, tensors, threads); });
}

Routine prepare(const ConvolutionInputGradient& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype, [&]<class T>(T) {
    return input_gradient<T>(WindowWalk(op.window.fixed()), tensors, threads);
  });
}

Routine prepare(const ConvolutionFilterGradient& op, Tensors tensors, Int threads) {
  return filter_gradient(WindowWalk(op.window.fixed()), tensors, threads);
}

Routine prepare(const MatMul& op, Tensors tensors, Int threads) {
  if (op.row_limit != 0) return prepare_rounded_rows(op, tensors, threads);
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return matmul<T>(tensors, threads); });
}

}  // namespace tfc::portable
