#include "kernels/portable/transformer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <optional>
#include <span>

#include "kernels/machine/vectors.hpp"

namespace tfc::portable {
namespace {

/// Beyond this, a convolution is faster than a factor's quadratic butterfly.
constexpr Int kLargestRadix = 31;

template <class V, class T>
constexpr Int kLanesOf = std::is_same_v<V, T> ? 1 : kBaseLanes<T>;

/// A complex number in each lane of `V`, which may be a scalar.
template <class V>
struct Lanes {
  V real;
  V imaginary;

  template <class T>
  static Lanes load(Signals<T> from, Int at) {
    return {load_unaligned<V>(from.real + at), load_unaligned<V>(from.imaginary + at)};
  }
  template <class T>
  void store(Signals<T> to, Int at) const {
    store_unaligned(to.real + at, real);
    store_unaligned(to.imaginary + at, imaginary);
  }

  Lanes operator+(Lanes other) const { return {real + other.real, imaginary + other.imaginary}; }
  Lanes operator-(Lanes other) const { return {real - other.real, imaginary - other.imaginary}; }
  template <std::floating_point T>
  Lanes operator*(T factor) const {
    return {real * factor, imaginary * factor};
  }
  template <class T>
  Lanes operator*(std::complex<T> factor) const {
    return {real * factor.real() - imaginary * factor.imag(),
            real * factor.imag() + imaginary * factor.real()};
  }
  /// Times -i.
  Lanes turned() const { return {imaginary, -real}; }
};

template <class T, class Z>
[[gnu::always_inline]] inline std::array<Z, 2> butterfly(const std::array<Z, 2>& x) {
  return {x[0] + x[1], x[0] - x[1]};
}

template <class T, class Z>
[[gnu::always_inline]] inline std::array<Z, 3> butterfly(const std::array<Z, 3>& x) {
  const Z sum = x[1] + x[2];
  const Z even = x[0] - sum * T{0.5};
  const Z odd = (x[1] - x[2]).turned() * (std::numbers::sqrt3_v<T> / 2);
  return {x[0] + sum, even + odd, even - odd};
}

template <class T, class Z>
[[gnu::always_inline]] inline std::array<Z, 4> butterfly(const std::array<Z, 4>& x) {
  const Z even_sum = x[0] + x[2];
  const Z odd_sum = x[1] + x[3];
  const Z even = x[0] - x[2];
  const Z odd = (x[1] - x[3]).turned();
  return {even_sum + odd_sum, even + odd, even_sum - odd_sum, even - odd};
}

template <class T, class Z>
[[gnu::always_inline]] inline std::array<Z, 5> butterfly(const std::array<Z, 5>& x) {
  // The cosines of one and two fifths of a turn are -1/4 plus and minus the first of these.
  constexpr auto kSpread = static_cast<T>(0.55901699437494742410);
  constexpr auto kSine1 = static_cast<T>(0.95105651629515357212);
  constexpr auto kSine2 = static_cast<T>(0.58778525229247312917);
  const Z outer = x[1] + x[4];
  const Z inner = x[2] + x[3];
  const Z middle = x[0] - (outer + inner) * T{0.25};
  const Z spread = (outer - inner) * kSpread;
  const Z far = (x[1] - x[4]).turned();
  const Z near = (x[2] - x[3]).turned();
  const Z odd1 = far * kSine1 + near * kSine2;
  const Z odd2 = far * kSine2 - near * kSine1;
  return {x[0] + (outer + inner), middle + spread + odd1, middle - spread + odd2,
          middle - spread - odd2, middle + spread - odd1};
}

/// Turns `width` interleaved transforms into `radix` times as many shorter ones.
template <class T>
struct Pass {
  std::span<const std::complex<T>> roots;
  Int radix;
  /// The product of the radices before.
  Int stride;
  Int width;
  /// The length of the shorter transforms.
  Int rest;
  Signals<T> from;
  Signals<T> to;
};

template <Int kRadix, class V, class T>
void run_small_radix(const Pass<T>& pass) {
  const auto [roots, radix, stride, width, rest, from, to] = pass;
  for (Int sample = 0; sample < rest; ++sample) {
    std::array<std::complex<T>, kRadix> twiddles;
#pragma GCC unroll 5
    for (Int k = 1; k < kRadix; ++k) twiddles[k] = roots[sample * stride * k];
    for (Int i = 0; i < width; i += kLanesOf<V, T>) {
      std::array<Lanes<V>, kRadix> x;
#pragma GCC unroll 5
      for (Int k = 0; k < kRadix; ++k) x[k] = Lanes<V>::load(from, (k * rest + sample) * width + i);
      x = butterfly<T>(x);
#pragma GCC unroll 5
      for (Int k = 0; k < kRadix; ++k) {
        const Lanes<V> result = k == 0 || sample == 0 ? x[k] : x[k] * twiddles[k];
        result.store(to, (sample * kRadix + k) * width + i);
      }
    }
  }
}

template <class V, class T>
void run_any_radix(const Pass<T>& pass) {
  const auto [roots, radix, stride, width, rest, from, to] = pass;
  for (Int sample = 0; sample < rest; ++sample) {
    for (Int k = 0; k < radix; ++k) {
      for (Int i = 0; i < width; i += kLanesOf<V, T>) {
        auto sum = Lanes<V>::load(from, sample * width + i);
        for (Int j = 1, power = k; j < radix; ++j, power += power + k < radix ? k : k - radix) {
          sum = sum + Lanes<V>::load(from, (j * rest + sample) * width + i) *
                          roots[power * rest * stride];
        }
        (sum * roots[sample * stride * k]).store(to, (sample * radix + k) * width + i);
      }
    }
  }
}

template <class V, class T>
void run_pass(const Pass<T>& pass) {
  switch (pass.radix) {
    case 2: return run_small_radix<2, V>(pass);
    case 3: return run_small_radix<3, V>(pass);
    case 4: return run_small_radix<4, V>(pass);
    case 5: return run_small_radix<5, V>(pass);
    default: return run_any_radix<V>(pass);
  }
}

/// Multiplies the first samples of `count` signals, each by its factor.
template <class T>
void multiply(Signals<T> values, Int count, const Vector<std::complex<T>>& factors) {
  for (Int sample = 0; sample < std::ssize(factors); ++sample) {
    const std::complex<T> factor = factors[sample];
    for (Int at = sample * count; at < (sample + 1) * count; ++at)
      (Lanes<T>::load(values, at) * factor).store(values, at);
  }
}

/// Nothing if one would be above the largest radix.
std::optional<Ints> radices_of(Int length) {
  Ints radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (Int radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

/// `part` of `whole` turns, clockwise.
std::complex<double> root(Int part, Int whole) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

template <class T>
Transformer<T>::Transformer(Int length) {
  const bool is_smooth = radices_of(length).has_value();
  const Int size = is_smooth ? length : std::bit_ceil<std::uint64_t>(2 * length - 1);
  factors_ = radices_of(size).value();
  for (Int i = 0; i < size; ++i) roots_.emplace_back(root(i, size));
  if (is_smooth) return;

  Vector<T> memory(4 * size);
  Signals<T> filter{memory.data(), memory.data() + size};
  Signals<T> spare{memory.data() + 2 * size, memory.data() + 3 * size};
  for (Int i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
    const std::complex<T> value = chirp_.emplace_back(root(square, 2 * length));
    for (const Int at : {i, (size - i) % size})
      Lanes<T>{value.real(), -value.imag()}.store(filter, at);
  }
  run_passes(1, filter, spare);
  const T scale = 1 / static_cast<T>(size);
  for (Int i = 0; i < size; ++i)
    chirp_spectrum_.emplace_back(filter.real[i] * scale, filter.imaginary[i] * scale);
}

template <class T>
void Transformer<T>::run_passes(Int count, Signals<T>& values, Signals<T>& spare) const {
  Int stride = 1;
  for (const Int radix : factors_) {
    const Pass<T> pass{.roots = roots_,
                       .radix = radix,
                       .stride = stride,
                       .width = stride * count,
                       .rest = room() / (stride * radix),
                       .from = values,
                       .to = spare};
    if (pass.width % kBaseLanes<T> == 0) {
      run_pass<BaseVector<T>>(pass);
    } else {
      run_pass<T>(pass);
    }
    std::swap(values, spare);
    stride *= radix;
  }
}

template <class T>
Signals<T> Transformer<T>::run(Int count, Signals<T> values, Signals<T> spare) const {
  if (chirp_.empty()) {
    run_passes(count, values, spare);
    return values;
  }
  multiply(values, count, chirp_);
  for (T* part : {values.real, values.imaginary})
    std::fill(part + std::ssize(chirp_) * count, part + room() * count, T{0});
  run_passes(count, values, spare);
  multiply(values, count, chirp_spectrum_);
  // Swapping the real and imaginary parts before and after a transform inverts it.
  for (Signals<T>* buffer : {&values, &spare}) std::swap(buffer->real, buffer->imaginary);
  run_passes(count, values, spare);
  std::swap(values.real, values.imaginary);
  multiply(values, count, chirp_);
  return values;
}

template class Transformer<float>;
template class Transformer<double>;

}  // namespace tfc::portable
