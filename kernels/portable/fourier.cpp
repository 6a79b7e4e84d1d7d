// Stockham's transform, one prime factor of the length at a time. Unlike the libraries' plans it
// is immutable and allocates nothing, as a routine must.
#include <complex>
#include <numbers>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using Complex = std::complex<double>;

/// Without the operator's slow recovery of infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

class Transformer {
 public:
  Transformer(Int length, bool inverse) : roots_(length) {
    const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
    for (Int i = 0; i < length; ++i) roots_[i] = std::polar(1.0, turn * static_cast<double>(i));
    for (Int factor = 2; factor * factor <= length; ++factor) {
      for (; length % factor == 0; length /= factor) factors_.push_back(factor);
    }
    if (length > 1) factors_.push_back(length);
  }

  /// The result is in one of the two buffers.
  Complex* run(Complex* values, Complex* spare) const {
    for (Int stride = 1; const Int radix : factors_) {
      (radix == 2 ? halve : divide)(roots_, radix, stride, values, spare);
      std::swap(values, spare);
      stride *= radix;
    }
    return values;
  }

 private:
  /// Turns `stride` interleaved transforms into `radix` times as many shorter ones.
  static void divide(std::span<const Complex> roots, Int radix, Int stride, const Complex* from,
                     Complex* to) {
    const Int part = std::ssize(roots) / radix;
    for (Int first = 0; first < part; first += stride) {
      for (Int k = 0; k < radix; ++k) {
        for (Int i = 0; i < stride; ++i) {
          Complex sum = 0;
          for (Int j = 0; j < radix; ++j)
            sum += times(from[first + j * part + i], roots[j * k % radix * part]);
          to[first * radix + k * stride + i] = times(sum, roots[first * k]);
        }
      }
    }
  }

  static void halve(std::span<const Complex> roots, Int /*radix*/, Int stride, const Complex* from,
                    Complex* to) {
    const Int half = std::ssize(roots) / 2;
    for (Int first = 0; first < half; first += stride) {
      for (Int i = first; i < first + stride; ++i) {
        to[first + i] = from[i] + from[half + i];
        to[first + stride + i] = times(from[i] - from[half + i], roots[first]);
      }
    }
  }

  std::vector<Complex> roots_;
  Ints factors_;
};

}  // namespace

Routine prepare(const Fourier& op, Tensors tensors, Int threads) {
  const Rows<double> operand(tensors, 0);
  const Rows<double> result(tensors, 1);
  const Int length = tensors[0].shape().end()[-2];
  const double scale = op.inverse ? 1 / static_cast<double>(length) : 1;
  return routine_of_items<Complex>(
      threads, result.count() / length, std::array{length, length},
      [=, transformer = Transformer(length, op.inverse)](const Call& call, Int signal,
                                                         const auto& buffers) {
        std::array<double, 2> parts{};
        for (Int i = 0; i < length; ++i) {
          const double* pair = operand.read(call, signal * length + i, parts.data());
          buffers[0][i] = {pair[0], pair[1]};
        }
        const Complex* spectrum = transformer.run(buffers[0], buffers[1]);
        for (Int i = 0; i < length; ++i) {
          parts = {spectrum[i].real() * scale, spectrum[i].imag() * scale};
          result.write(call, signal * length + i, parts.data());
        }
      });
}

}  // namespace tfc::portable
