// The discrete Fourier transform. Unlike the libraries' plans it is immutable and allocates
// nothing, as a routine must.
#pragma once

#include <complex>

#include "schema/types.hpp"

namespace tfc::portable {

/// Signals that are interleaved: sample i of signal s is at i * signals + s in each part.
template <class T>
struct Signals {
  T* real;
  T* imaginary;
};

template <class T>
class Transformer {
 public:
  explicit Transformer(Int length);

  /// The samples of each signal that both buffers need room for.
  Int room() const { return std::ssize(roots_); }

  /// The forward transform of `count` signals. The result is in one of the two buffers.
  Signals<T> run(Int count, Signals<T> values, Signals<T> spare) const;

 private:
  /// Stockham's transform of `room()` samples, one factor at a time. It ends in `values`.
  void run_passes(Int count, Signals<T>& values, Signals<T>& spare) const;

  Vector<std::complex<T>> roots_;
  Ints factors_;
  /// A length with a large prime factor is Bluestein's convolution with a chirp. Else empty.
  Vector<std::complex<T>> chirp_;
  Vector<std::complex<T>> chirp_spectrum_;
};

}  // namespace tfc::portable
