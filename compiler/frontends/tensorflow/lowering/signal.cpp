// Fourier transforms, and the audio features that are built on them.

#include <bit>
#include <cmath>
#include <numbers>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/fourier.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class Direction : std::uint8_t { kForward, kInverse };

/// Checks the dtypes, and that the input has the `count` dimensions to transform.
void check_transform(NodeContext& node, Int count) {
  node.dtype("Tcomplex", DType::C64);
  require(node.dtype("Treal", DType::F32) == DType::F32,
          "float64 is not supported; cast to float32");

  require(node.input(0).rank() >= count, "its input must have at least {} dimensions", count);
}

Exprs lower_complex_transform(NodeContext& node, Int count, Direction direction) {
  check_transform(node, count);
  if (node.input(0).count().is(0)) return {node.input(0)};
  ComplexParts z = ComplexParts::of(node.input(0));
  for (Int axis = -count; axis < 0; ++axis)
    z = fourier_transform(z, axis, direction == Direction::kInverse);
  return {z.complex()};
}

Exprs lower_real_transform(NodeContext& node, Int count, Direction direction) {
  check_transform(node, count);
  const Ints lengths = node.known_ints(1);
  require(std::ssize(lengths) == count, "it needs {} lengths", count);
  const bool inverse = direction == Direction::kInverse;
  ComplexParts z =
      inverse ? ComplexParts::of(node.input(0)) : real_spectrum(node.input(0), lengths.back());
  for (Int axis = -count; axis < -1; ++axis) {
    check_transform_length(lengths[count + axis]);
    z = fourier_transform(z.each([&](Expr x) { return fitted(x, axis, lengths[count + axis]); }),
                          axis, inverse);
  }
  return {inverse ? real_signal(z, lengths.back()) : z.complex()};
}

Exprs lower_spectrogram(NodeContext& node) {
  constexpr Interval kSizes{.begin = 1, .end = Int{1} << 24};
  const Int size = node.integer("window_size");
  const Int hop = node.integer("stride");
  require(kSizes.contains(size - 1) && kSizes.contains(hop),
          "its window_size or stride is out of range");
  expect_rank(node.input(0), 2, "samples");
  const Expr hann = tabulated(
      node.graph(), 1, size, [&](Int /*row*/, Int time) { return 0.5 - 0.5 * cosine(time, size); });
  const auto length = static_cast<Int>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  const Expr power = real_spectrum(framed(swapped(node.input(0), 0, 1), size, hop) * hann, length)
                         .squared_magnitude();
  return {node.flag("magnitude_squared") ? power : apply(Function::Sqrt, {power})};
}

/// Triangles that are evenly spaced on the mel scale, as [bins, bands].
Expr mel_filters(NodeContext& node, Int bins, Int bands) {
  const double lowest = node.real("lower_frequency_limit", 20);
  const double highest = node.real("upper_frequency_limit", 4000);
  const double hertz = 0.5 * static_cast<double>(node.known_int(1)) / static_cast<double>(bins - 1);
  require(bins > 1 && hertz > 0 && 0 <= lowest && lowest < highest &&
              highest / hertz < static_cast<double>(bins),
          "its frequency limits must rise, from 0 to at most half the sample rate");
  const auto mel = [](double frequency) { return std::log1p(frequency / 700); };
  const double spacing = (mel(highest) - mel(lowest)) / static_cast<double>(bands + 1);
  const Interval used{.begin = static_cast<Int>(1.5 + lowest / hertz),
                      .end = static_cast<Int>(highest / hertz) + 1};
  return tabulated(node.graph(), bins, bands, [&](Int bin, Int band) {
    const double place = (mel(static_cast<double>(bin) * hertz) - mel(lowest)) / spacing;
    return used.contains(bin) ? std::max(0.0, 1 - std::abs(place - static_cast<double>(band + 1)))
                              : 0;
  });
}

Exprs lower_mfcc(NodeContext& node) {
  constexpr double kFloor = 1e-12;
  const Expr power = node.input(0);
  expect_rank(power, 3, "spectrogram");
  expect_fixed({power.shape()[2]}, "the number of bins");
  const Int bands = node.integer("filterbank_channel_count", 40);
  const Int count = node.integer("dct_coefficient_count", 13);
  check_table_size(bands);
  require(0 < count && count <= bands, "it needs from 1 to {} coefficients", bands);
  const Expr energies = times_matrix(apply(Function::Sqrt, {power}),
                                     mel_filters(node, power.shape()[2].fixed(), bands));
  const Expr cosines = tabulated(node.graph(), bands, count, [&](Int band, Int coefficient) {
    return std::sqrt(2 / static_cast<double>(bands)) *
           cosine(coefficient * (2 * band + 1), 4 * bands);
  });
  return {times_matrix(apply(Function::Log, {maximum(energies, kFloor)}), cosines)};
}

}  // namespace

OpFamily signal_ops() {
  std::vector<OpRow> rows = {
      {{"FFT"}, with(lower_complex_transform, 1, Direction::kForward)},
      {{"FFT2D"}, with(lower_complex_transform, 2, Direction::kForward)},
      {{"FFT3D"}, with(lower_complex_transform, 3, Direction::kForward)},
      {{"IFFT"}, with(lower_complex_transform, 1, Direction::kInverse)},
      {{"IFFT2D"}, with(lower_complex_transform, 2, Direction::kInverse)},
      {{"IFFT3D"}, with(lower_complex_transform, 3, Direction::kInverse)},
      {{"RFFT"}, with(lower_real_transform, 1, Direction::kForward)},
      {{"RFFT2D"}, with(lower_real_transform, 2, Direction::kForward)},
      {{"RFFT3D"}, with(lower_real_transform, 3, Direction::kForward)},
      {{"IRFFT"}, with(lower_real_transform, 1, Direction::kInverse)},
      {{"IRFFT2D"}, with(lower_real_transform, 2, Direction::kInverse)},
      {{"IRFFT3D"}, with(lower_real_transform, 3, Direction::kInverse)},
      {{"AudioSpectrogram"}, lower_spectrogram},
      {{"Mfcc"}, lower_mfcc, {.note = "a constant sample rate"}},
  };
  return {.title = "Signals", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
