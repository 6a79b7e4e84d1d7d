// Sample positions are computed in float, as TensorFlow does: rounding decides which cell is taken.

#include <cmath>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

struct Tap {
  Int source = 0;
  float weight = 1;
};
using Taps = std::vector<Tap>;

/// TensorFlow reads the cubic kernel from a table of 1024 steps. With half-pixel sampling it uses
/// Keys' kernel, and drops the taps that lie outside.
Taps cubic_taps(float position, Int extent, bool half_pixel) {
  constexpr float kSteps = 1024;
  const double a = half_pixel ? -0.5 : -0.75;
  const float cell = std::floor(position);
  const double fraction = std::nearbyint((position - cell) * kSteps) / kSteps;
  Taps taps;
  float total = 0;
  for (Int offset = -1; offset <= 2; ++offset) {
    const Int source = static_cast<Int>(cell) + offset;
    if (half_pixel && (source < 0 || source >= extent)) continue;
    const double x = std::abs(static_cast<double>(offset) - fraction);
    const double weight =
        x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((x - 5) * x + 8) * x * a - 4 * a;
    taps.push_back(
        {.source = std::clamp<Int>(source, 0, extent - 1), .weight = static_cast<float>(weight)});
    total += taps.back().weight;
  }
  for (Tap& tap : taps) tap.weight /= half_pixel ? total : 1;
  return taps;
}

Taps taps_at(const Resize& op, Int index, Int from, Int to) {
  const bool aligned = op.sampling == Sampling::AlignCorners;
  const bool half_pixel = op.sampling == Sampling::HalfPixel;
  const Int corner = aligned && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - corner) / static_cast<float>(to - corner);
  const float shift = half_pixel ? 0.5F : 0;
  const float centre = (static_cast<float>(index) + shift) * scale;
  const auto cell = [&](float position) {
    return std::clamp<Int>(static_cast<Int>(position), 0, from - 1);
  };
  if (op.interpolation == Interpolation::Nearest) {
    return {{.source = cell(aligned ? std::round(centre) : std::floor(centre))}};
  }
  const float position = centre - shift;
  if (op.interpolation == Interpolation::Bicubic) return cubic_taps(position, from, half_pixel);
  const float fraction = position - std::floor(position);
  return {{.source = cell(std::floor(position)), .weight = 1 - fraction},
          {.source = cell(std::ceil(position)), .weight = fraction}};
}

std::vector<Taps> taps_of_axis(const Resize& op, Int from, Int to) {
  std::vector<Taps> axis(to);
  for (Int index = 0; index < to; ++index) axis[index] = taps_at(op, index, from, to);
  return axis;
}

template <class T>
Routine resize(const Resize& op, Tensors tensors, Int threads) {
  const Rows<T> image(tensors, 0);
  const Rows<T> result(tensors, 1);
  const Int height = tensors[0].shape()[1];
  const Int width = tensors[0].shape()[2];
  const Int channels = result.length();
  return routine_of_items<T>(
      threads, result.count() / op.width, std::array{channels, channels},
      [=, vertical = taps_of_axis(op, height, op.height),
       horizontal = taps_of_axis(op, width, op.width)](const Call& call, Int row,
                                                       const auto& buffers) {
        const Taps& row_taps = vertical[row % op.height];
        const Int first_row = row / op.height * height;
        const auto read = [&](const Tap& y, const Tap& x) {
          return image.read(call, (first_row + y.source) * width + x.source, buffers[0]);
        };
        for (Int column = 0; column < op.width; ++column) {
          if (op.interpolation == Interpolation::Nearest) {
            result.write(call, row * op.width + column, read(row_taps[0], horizontal[column][0]));
            continue;
          }
          T* sums = buffers[1];
          std::fill_n(sums, channels, 0);
          for (const Tap& y : row_taps) {
            for (const Tap& x : horizontal[column]) {
              const T* values = read(y, x);
              const auto weight = static_cast<T>(y.weight * x.weight);
              for (Int c = 0; c < channels; ++c) sums[c] += weight * values[c];
            }
          }
          result.write(call, row * op.width + column, sums);
        }
      });
}

}  // namespace

Routine prepare(const Resize& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return resize<T>(op, tensors, threads); });
}

}  // namespace tfc::portable
