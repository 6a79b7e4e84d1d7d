// Which cells of an image make each cell of its resized copy. Every operation is rounded as
// TensorFlow's is: rounding decides which cell is taken.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "schema/ops.hpp"

namespace tfc::resizing {

/// One axis of the image, and where the result's cells lie on it.
struct Axis {
  Sampling sampling;
  Int from;
  Int to;

  bool is_half_pixel() const { return sampling == Sampling::HalfPixel; }
  float shift() const { return is_half_pixel() ? 0.5F : 0; }
  float centre(Int index) const {
    const Int corner = sampling == Sampling::AlignCorners && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - corner) / static_cast<float>(to - corner);
    return (static_cast<float>(index) + shift()) * scale;
  }
  float position(Int index) const { return centre(index) - shift(); }
  Int clamped(Int cell) const { return std::clamp<Int>(cell, 0, from - 1); }
};

// Each kind of interpolation names the cells of an axis that make one result, and mixes them.

struct Nearest {
  Int source;

  Nearest(const Axis& axis, Int index) {
    const float centre = axis.centre(index);
    source = axis.clamped(static_cast<Int>(
        axis.sampling == Sampling::AlignCorners ? std::round(centre) : std::floor(centre)));
  }
};

struct Linear {
  std::array<Int, 2> sources{};
  float fraction;

  Linear(const Axis& axis, Int index) {
    const float position = axis.position(index);
    sources = {axis.clamped(static_cast<Int>(std::floor(position))),
               axis.clamped(static_cast<Int>(std::ceil(position)))};
    fraction = position - std::floor(position);
  }

  /// Unlike a sum of weighted cells, this is exact where they are equal.
  float mix(float first, float second) const { return first + (second - first) * fraction; }
};

}  // namespace tfc::resizing
