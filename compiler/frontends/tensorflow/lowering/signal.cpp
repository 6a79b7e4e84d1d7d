// Fourier transforms, and the audio features that are built on them.

#include <bit>
#include <cmath>
#include <numbers>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using std::numbers::pi;

/// A float32 matrix of `entry(row, column)`.
Expr tabulated(Graph& graph, Int rows, Int columns, const std::function<double(Int, Int)>& entry) {
  check_type({DType::F32, {rows, columns}});
  check_table_size(rows * columns);
  std::vector<double> entries(rows * columns);
  for (Int i = 0; i < rows * columns; ++i) entries[i] = entry(i / columns, i % columns);
  return constant(graph, {DType::F32, {rows, columns}}, entries);
}

Expr times_matrix(Expr x, Expr matrix) {
  const Shape batch = dims_of(x, 0, -1);
  return reshape(make(MatMul{}, {reshape(x, {product(batch), x.shape().back()}), matrix}),
                 joined(batch, {matrix.shape()[1]}));
}

/// The work for each element grows with the prime factors of the length.
void check_length(Int length) {
  constexpr Int kLargestFactor = Int{1} << 14;
  expect_fixed({length}, "the length of its transform");
  check_table_size(length);
  Int rest = length;
  for (Int factor = 2; factor <= kLargestFactor && rest > 1; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  require(rest == 1, "a length of {} is 0 or has a prime factor above {}; pad the signal", length,
          kLargestFactor);
}

ComplexParts transformed(const ComplexParts& z, Int axis, bool inverse) {
  const ComplexParts rows = z.each([&](Expr x) { return swapped(x, axis, -1); });
  check_length(rows.real.shape().back());
  return ComplexParts::of_pairs(make(Fourier{.inverse = inverse}, {rows.pairs()}))
      .each([&](Expr x) { return swapped(x, axis, -1); });
}

/// A product with the transform's matrix does more arithmetic, but at the machine's peak rate. That
/// wins for short signals, and for many whose length has a factor with no fast butterfly.
bool prefers_matrix(Expr signals, Int length) {
  Int rest = length;
  for (const Int factor : {2, 3, 5}) {
    while (rest % factor == 0) rest /= factor;
  }
  return length <= 128 ||
         (rest > 1 && length <= 1024 && Size(product(dims_of(signals, 0, -1))).typical() >= 8);
}

double cosine(Int step, Int length) {
  return std::cos(2 * pi * static_cast<double>(step % length) / static_cast<double>(length));
}
/// Exactly 0 at half turns, since the angle of a real bin hangs on the sign of its imaginary part.
double minus_sine(Int step, Int length) {
  return 2 * step % length == 0
             ? 0
             : -std::sin(2 * pi * static_cast<double>(step % length) / static_cast<double>(length));
}

/// The even and the odd samples are transformed as the parts of one signal of half the length. Each
/// bin and its mirror image then tell their two spectra apart.
ComplexParts spectrum_by_halves(Expr signal) {
  const Int last = signal.rank() - 1;
  const Int length = signal.shape()[last];
  const Int bins = length / 2 + 1;
  const Expr pairs = reshape(signal, joined(dims_of(signal, 0, -1), {length / 2, 2}));
  const ComplexParts z = ComplexParts::of_pairs(make(Fourier{}, {pairs})).each([&](Expr part) {
    return concat({part, slice_along(part, last, 0, 1)}, last);
  });
  const ComplexParts mirror =
      z.each([&](Expr part) { return slice_along(part, last, bins - 1, bins, -1); });
  const auto half_of = [&](double (*wave)(Int, Int)) {
    return tabulated(signal.graph(), 1, bins, [&](Int, Int bin) { return wave(bin, length) / 2; });
  };
  const Expr cosines = reshape(half_of(cosine), {bins});
  const Expr sines = reshape(half_of(minus_sine), {bins});
  const ComplexParts odd = {z.imaginary + mirror.imaginary, mirror.real - z.real};
  return {(z.real + mirror.real) * 0.5 + odd.real * cosines - odd.imaginary * sines,
          (z.imaginary - mirror.imaginary) * 0.5 + odd.real * sines + odd.imaginary * cosines};
}

/// The bins from 0 to length / 2 of the last dimension.
ComplexParts real_spectrum(Expr x, Int length) {
  check_length(length);
  const Int bins = length / 2 + 1;
  if (prefers_matrix(x, length)) {
    const Int samples = std::min(Size(x.shape().back()).most(), length);
    const auto part = [&](double (*wave)(Int, Int)) {
      return times_matrix(fitted(x, -1, samples),
                          tabulated(x.graph(), samples, bins,
                                    [&](Int time, Int bin) { return wave(time * bin, length); }));
    };
    return {part(cosine), part(minus_sine)};
  }
  const Expr signal = fitted(x, -1, length);
  if (length % 2 == 0) return spectrum_by_halves(signal);
  const ComplexParts half =
      transformed({signal, filled(x, signal.shape(), 0)}, -1, false).each([&](Expr part) {
        return fitted(part, -1, bins);
      });
  const Expr is_real = equal(binary(Function::Mod, counting(x.graph(), bins) * 2, length), 0);
  return {half.real, select(is_real, 0, half.imaginary)};
}

/// The inverse of `real_spectrum`.
Expr real_signal(const ComplexParts& spectrum, Int length) {
  check_length(length);
  const Int bins = length / 2 + 1;
  const ComplexParts half = spectrum.each([&](Expr part) { return fitted(part, -1, bins); });
  if (prefers_matrix(half.real, length)) {
    const auto term = [&](Expr part, double (*wave)(Int, Int)) {
      return times_matrix(part, tabulated(part.graph(), bins, length, [&](Int bin, Int time) {
                            return (2 * bin % length == 0 ? 1 : 2) * wave(time * bin, length) /
                                   static_cast<double>(length);
                          }));
    };
    return term(half.real, cosine) + term(half.imaginary, minus_sine);
  }
  const Int last = half.real.rank() - 1;
  const ComplexParts mirror = half.each(
      [&](Expr part) { return slice_along(part, last, length - bins, length - bins, -1); });
  return transformed({concat({half.real, mirror.real}, last),
                      concat({half.imaginary, -mirror.imaginary}, last)},
                     -1, true)
      .real;
}

/// The transformed dimensions, by the name of the op.
Int dimensions(NodeContext& node) {
  node.dtype("Tcomplex", DType::C64);
  require(node.dtype("Treal", DType::F32) == DType::F32,
          "float64 is not supported; cast to float32");
  const Int count = node.op().ends_with("3D") ? 3 : node.op().ends_with("2D") ? 2 : 1;
  require(node.input(0).rank() >= count, "its input must have at least {} dimensions", count);
  return count;
}

Exprs lower_complex_transform(NodeContext& node) {
  const Int count = dimensions(node);
  if (node.input(0).count() == 0) return {node.input(0)};
  ComplexParts z = ComplexParts::of(node.input(0));
  for (Int axis = -count; axis < 0; ++axis) z = transformed(z, axis, node.op().starts_with('I'));
  return {z.complex()};
}

Exprs lower_real_transform(NodeContext& node) {
  const Int count = dimensions(node);
  const Ints lengths = node.known_ints(1);
  require(std::ssize(lengths) == count, "it needs {} lengths", count);
  const bool inverse = node.op().starts_with('I');
  ComplexParts z =
      inverse ? ComplexParts::of(node.input(0)) : real_spectrum(node.input(0), lengths.back());
  for (Int axis = -count; axis < -1; ++axis) {
    check_length(lengths[count + axis]);
    z = transformed(z.each([&](Expr x) { return fitted(x, axis, lengths[count + axis]); }), axis,
                    inverse);
  }
  return {inverse ? real_signal(z, lengths.back()) : z.complex()};
}

/// From [channels, samples] to [channels, frames, size]. A frame is a few whole hops in a row.
Expr framed(Expr x, Int size, Int hop) {
  const Int channels = x.shape()[0];
  const Size frames = WindowAxis{.input = x.shape()[1], .size = size, .stride = hop}.output();
  if (frames == 0) return filled(x, {channels, 0, size}, 0);
  const Int parts = ceil_div(size, hop);
  check_unrolled(parts);
  const Expr hops =
      reshape(fitted(x, 1, (frames + parts - 1) * hop), {channels, frames + parts - 1, hop});
  Exprs shifted;
  for (Int part = 0; part < parts; ++part) shifted.push_back(slice_along(hops, 1, part, frames));
  return fitted(concat(shifted, 2), 2, size);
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
  const Expr energies =
      times_matrix(apply(Function::Sqrt, {power}), mel_filters(node, power.shape()[2], bands));
  const Expr cosines = tabulated(node.graph(), bands, count, [&](Int band, Int coefficient) {
    return std::sqrt(2 / static_cast<double>(bands)) *
           cosine(coefficient * (2 * band + 1), 4 * bands);
  });
  return {times_matrix(apply(Function::Log, {maximum(energies, kFloor)}), cosines)};
}

}  // namespace

OpFamily signal_ops() {
  return {"Signals",
          all_following_sizes({
              {{"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"}, lower_complex_transform},
              {{"RFFT", "RFFT2D", "RFFT3D", "IRFFT", "IRFFT2D", "IRFFT3D"}, lower_real_transform},
              {{"AudioSpectrogram"}, lower_spectrogram},
              {{"Mfcc"}, lower_mfcc, "a constant sample rate"},
          })};
}

}  // namespace tfc::tf
