#include "compiler/build/layers/fourier.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// A product with the transform's matrix does more arithmetic, but at the machine's peak rate. That
/// wins for short signals, and for many whose length has a factor with no fast butterfly.
bool prefers_matrix(Expr signals, Int length) {
  Int rest = length;
  for (const Int factor : {2, 3, 5}) {
    while (rest % factor == 0) rest /= factor;
  }
  return length <= 128 ||
         (rest > 1 && length <= 1024 && product(dims_of(signals, 0, -1)).typical() >= 8);
}

/// Exactly 0 at half turns, since the angle of a real bin hangs on the sign of its imaginary part.
double minus_sine(Int step, Int length) {
  return 2 * step % length == 0
             ? 0
             : -std::sin(2 * std::numbers::pi * static_cast<double>(step % length) /
                         static_cast<double>(length));
}

/// The even and the odd samples are transformed as the parts of one signal of half the length. Each
/// bin and its mirror image then tell their two spectra apart.
ComplexParts spectrum_by_halves(Expr signal) {
  const Int last = signal.rank() - 1;
  const Int length = signal.shape()[last].fixed();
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

}  // namespace

Expr tabulated(Graph& graph, Int rows, Int columns, const std::function<double(Int, Int)>& entry) {
  check_type({DType::F32, {rows, columns}});
  check_table_size(rows * columns);
  std::vector<double> entries(rows * columns);
  for (Int i = 0; i < rows * columns; ++i) entries[i] = entry(i / columns, i % columns);
  return constant(graph, {DType::F32, {rows, columns}}, entries);
}

Expr times_matrix(Expr x, Expr matrix) {
  const Dims batch = dims_of(x, 0, -1);
  return reshape(make(MatMul{}, {reshape(x, {product(batch), x.shape().back()}), matrix}),
                 joined(batch, {matrix.shape()[1]}));
}

void check_transform_length(Dim size) {
  constexpr Int kLargestFactor = Int{1} << 14;
  expect_fixed({size}, "the length of its transform");
  const Int length = size.fixed();
  check_table_size(length);
  Int rest = length;
  for (Int factor = 2; factor <= kLargestFactor && rest > 1; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  require(rest == 1, "a length of {} is 0 or has a prime factor above {}; pad the signal", length,
          kLargestFactor);
}

double cosine(Int step, Int length) {
  return std::cos(2 * std::numbers::pi * static_cast<double>(step % length) /
                  static_cast<double>(length));
}

ComplexParts fourier_transform(const ComplexParts& z, Int axis, bool inverse) {
  const ComplexParts rows = z.each([&](Expr x) { return swapped(x, axis, -1); });
  check_transform_length(rows.real.shape().back());
  return ComplexParts::of_pairs(make(Fourier{.inverse = inverse}, {rows.pairs()}))
      .each([&](Expr x) { return swapped(x, axis, -1); });
}

ComplexParts real_spectrum(Expr x, Int length) {
  check_transform_length(length);
  const Int bins = length / 2 + 1;
  if (prefers_matrix(x, length)) {
    const Int samples = std::min(x.shape().back().most(), length);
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
      fourier_transform({signal, filled(x, signal.shape(), 0)}, -1, false).each([&](Expr part) {
        return fitted(part, -1, bins);
      });
  const Expr is_real = equal(binary(Function::Mod, counting(x.graph(), bins) * 2, length), 0);
  return {half.real, select(is_real, 0, half.imaginary)};
}

Expr real_signal(const ComplexParts& spectrum, Int length) {
  check_transform_length(length);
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
  return fourier_transform({concat({half.real, mirror.real}, last),
                            concat({half.imaginary, -mirror.imaginary}, last)},
                           -1, true)
      .real;
}

Expr framed(Expr x, Int size, Int hop) {
  const Dim channels = x.shape()[0];
  const Dim frames =
      SymbolicWindowAxis{.input = x.shape()[1], .size = size, .stride = hop}.output();
  if (frames.is(0)) return filled(x, {channels, 0, size}, 0);
  const Int parts = ceil_div(size, hop);
  check_unrolled(parts);
  const Expr hops =
      reshape(fitted(x, 1, (frames + parts - 1) * hop), {channels, frames + parts - 1, hop});
  Exprs shifted;
  for (Int part = 0; part < parts; ++part) shifted.push_back(slice_along(hops, 1, part, frames));
  return fitted(concat(shifted, 2), 2, size);
}

}  // namespace tfc
