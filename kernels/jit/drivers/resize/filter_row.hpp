// Makes one row of a filtered image: the rows under it are mixed into a line, and that is then
// filtered along its width.
#pragma once

#include "kernels/contract/resize_axis.hpp"
#include "kernels/contract/step.hpp"
#include "support/platform/floats.hpp"

namespace tfc::jit {

class RowFilter {
 public:
  /// `run` reads and writes whole vectors, and so up to this many floats beyond a line or a result.
  static constexpr Int kOverrun = kMostFloatLanes;

  /// Whether the rows of a float32 or uint8 image are dense, and fill a vector.
  static bool can_read(const Tensor& image);

  /// For a Resample or a Resize that is bicubic or has a filter.
  RowFilter(const Op& op, const Tensor& image);

  /// Row `y` of the result. `line` has room for a row of the image.
  void run(const std::byte* image, Int y, float* line, float* result) const;

 private:
  struct Tap {
    Int offset;
    float weight;
  };
  /// The heaviest tap comes first, except in a cubic, whose order is TensorFlow's.
  struct Mixture {
    Vector<Tap> taps;
    float gain = 1;
  };

  static Mixture mixture_of(const resizing::Filter& filter, Int stride);
  static Mixture mixture_of(const resizing::Cubic& cubic, Int stride);

  template <Int kVectors, class T>
  TFC_VECTOR_CODE void mix(const Mixture& mixture, const T* values, float* mixed) const;
  template <class T>
  TFC_VECTOR_CODE void filter(const T* image, Int y, float* line, float* result) const;

  Vector<Mixture> rows_;
  /// One of these is empty. The sources of a cubic are offsets in the line.
  Vector<Mixture> columns_;
  Vector<resizing::Cubic> cubic_columns_;
  Int channels_;
  Int line_length_;
  bool reads_bytes_;
  bool keeps_flat_;
};

}  // namespace tfc::jit
