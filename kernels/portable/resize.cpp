// Every operation is rounded as TensorFlow's is. That decides whether white is still 255 when it is
// cast back to an integer.

#include "kernels/contract/resize_axis.hpp"
#include "kernels/contract/resize_filters.hpp"
#include "kernels/portable/portable.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using resizing::Axis;
using resizing::Cubic;
using resizing::Linear;
using resizing::Nearest;

/// The cells that each row and each column of the result reads.
template <class Kind>
class Grid {
 public:
  Grid(const Resize& op, const Shape& image) : height_(image[1]), width_(image[2]) {
    for (Int y = 0; y < op.height.fixed(); ++y)
      rows_.emplace_back(Axis{op.sampling, height_, op.height.fixed()}, y);
    for (Int x = 0; x < op.width.fixed(); ++x)
      columns_.emplace_back(Axis{op.sampling, width_, op.width.fixed()}, x);
  }

  /// Rows are numbered through the whole batch.
  const Kind& row(Int number) const { return rows_[number % std::ssize(rows_)]; }
  const Kind& column(Int number) const { return columns_[number]; }
  /// The first pixel of row `source` in the image that the result's row `number` belongs to.
  Int start_of(Int number, Int source) const {
    return (number / std::ssize(rows_) * height_ + source) * width_;
  }

 private:
  Int height_;
  Int width_;
  Vector<Kind> rows_;
  Vector<Kind> columns_;
};

template <class T>
Routine nearest(const Resize& op, Tensors tensors, Int threads) {
  const Int columns = op.width.fixed();
  const Rows<T> image(tensors, 0);
  const Rows<T> result(tensors, 1);
  return routine_of_items<T>(
      threads, result.count() / columns, std::array{result.length()},
      [=, grid = Grid<Nearest>(op, tensors[0].shape())](const Call& call, Int row,
                                                        const auto& buffers) {
        const Int start = grid.start_of(row, grid.row(row).source);
        for (Int column = 0; column < columns; ++column) {
          result.write(call, row * columns + column,
                       image.read(call, start + grid.column(column).source, buffers[0]));
        }
      });
}

/// Along the width first.
Routine bilinear(const Resize& op, Tensors tensors, Int threads) {
  const Int columns = op.width.fixed();
  const Rows<float> image(tensors, 0);
  const Rows<float> result(tensors, 1);
  const Int channels = result.length();
  return routine_of_items<float>(
      threads, result.count() / columns,
      std::array{channels, channels, channels, channels, channels},
      [=, grid = Grid<Linear>(op, tensors[0].shape())](const Call& call, Int row,
                                                       const auto& buffers) {
        const Linear y = grid.row(row);
        const Int top = grid.start_of(row, y.sources[0]);
        const Int bottom = grid.start_of(row, y.sources[1]);
        float* mixed = buffers[4];
        for (Int column = 0; column < columns; ++column) {
          const Linear x = grid.column(column);
          const float* top_left = image.read(call, top + x.sources[0], buffers[0]);
          const float* top_right = image.read(call, top + x.sources[1], buffers[1]);
          const float* bottom_left = image.read(call, bottom + x.sources[0], buffers[2]);
          const float* bottom_right = image.read(call, bottom + x.sources[1], buffers[3]);
          for (Int c = 0; c < channels; ++c) {
            mixed[c] =
                y.mix(x.mix(top_left[c], top_right[c]), x.mix(bottom_left[c], bottom_right[c]));
          }
          result.write(call, row * columns + column, mixed);
        }
      });
}

/// Along the height first.
Routine bicubic(const Resize& op, Tensors tensors, Int threads) {
  const Int columns = op.width.fixed();
  constexpr Int kTaps = 4;
  const Rows<float> image(tensors, 0);
  const Rows<float> result(tensors, 1);
  const Int width = tensors[0].shape()[2];
  const Int channels = result.length();
  return routine_of_items<float>(
      threads, result.count() / columns, std::array{kTaps * channels, width * channels},
      [=, grid = Grid<Cubic>(op, tensors[0].shape())](const Call& call, Int row,
                                                      const auto& buffers) {
        float* pixels = buffers[0];
        float* line = buffers[1];
        const auto mix = [&](const Cubic taps, const auto& read, float* mixed) {
          std::array<const float*, kTaps> in{};
          for (Int tap = 0; tap < kTaps; ++tap) in[tap] = read(tap);
          for (Int c = 0; c < channels; ++c)
            mixed[c] = taps.mix(in[0][c], in[1][c], in[2][c], in[3][c]);
        };
        const Cubic& y = grid.row(row);
        std::array<Int, kTaps> starts{};
        for (Int tap = 0; tap < kTaps; ++tap) starts[tap] = grid.start_of(row, y.sources[tap]);
        // Columns are wanted in rising order, so each is mixed into the line once.
        Int next = 0;
        for (Int column = 0; column < columns; ++column) {
          const Cubic& x = grid.column(column);
          for (next = std::max(next, x.sources.front()); next <= x.sources.back(); ++next) {
            const auto read = [&](Int tap) {
              return image.read(call, starts[tap] + next, pixels + tap * channels);
            };
            mix(y, read, line + next * channels);
          }
          mix(x, [&](Int tap) { return line + x.sources[tap] * channels; }, pixels);
          result.write(call, row * columns + column, pixels);
        }
      });
}

}  // namespace

Routine prepare(const Resize& op, Tensors tensors, Int threads) {
  if (op.is_filtered()) return prepare(resizing::taps_of(op, tensors[0].shape()), tensors, threads);
  if (op.interpolation == Interpolation::Bicubic) return bicubic(op, tensors, threads);
  // Mixing an infinite cell with itself would give NaN.
  const bool is_copy = tensors[0].shape() == tensors[1].shape();
  if (op.interpolation == Interpolation::Bilinear && !is_copy)
    return bilinear(op, tensors, threads);
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return nearest<T>(op, tensors, threads); });
}

}  // namespace tfc::portable
