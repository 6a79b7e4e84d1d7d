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

/// TensorFlow reads the cubic kernel from a table of 1024 steps. With half-pixel sampling it uses
/// Keys' kernel, and drops the taps that lie outside.
struct Cubic {
  std::array<Int, 4> sources{};
  std::array<float, 4> weights{};

  Cubic(const Axis& axis, Int index) {
    constexpr float kSteps = 1024;
    const double a = axis.is_half_pixel() ? -0.5 : -0.75;
    const float cell = std::floor(axis.position(index));
    const double fraction = std::nearbyint((axis.position(index) - cell) * kSteps) / kSteps;
    for (Int tap = 0; tap < std::ssize(sources); ++tap) {
      const Int source = static_cast<Int>(cell) + tap - 1;
      sources[tap] = axis.clamped(source);
      if (axis.is_half_pixel() && source != sources[tap]) continue;
      const double x = std::abs(static_cast<double>(tap - 1) - fraction);
      weights[tap] = static_cast<float>(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1
                                               : ((x - 5) * x + 8) * x * a - 4 * a);
    }
    if (!axis.is_half_pixel()) return;
    const float scale = 1 / mix(1, 1, 1, 1);
    for (float& weight : weights) weight *= scale;
  }

  float mix(float first, float second, float third, float fourth) const {
    return first * weights[0] + second * weights[1] + third * weights[2] + fourth * weights[3];
  }
};

/// The taps of one row or column of a Resample.
struct Filter {
  Vector<StoredTap> taps;
  double sum = 0;

  explicit Filter(std::span<const StoredTap> own) : taps(std::from_range, own) {
    for (const StoredTap& tap : taps) sum += tap.weight();
  }

  /// What it makes of a flat 1.
  double gain() const { return std::abs(sum - 1) < 1e-6 ? 1 : sum; }
};

struct Filters {
  Vector<Filter> rows;
  Vector<Filter> columns;

  explicit Filters(const Resample& op) {
    std::span rest(op.taps);
    for (const auto& [counts, filters] :
         {std::pair(&op.row_taps, &rows), std::pair(&op.column_taps, &columns)}) {
      for (const Int count : *counts) {
        filters->emplace_back(rest.first(count));
        rest = rest.subspan(count);
      }
    }
  }
};

}  // namespace tfc::resizing
