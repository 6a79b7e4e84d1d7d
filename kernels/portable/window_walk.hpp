// Which pixels a sliding window joins. Pixels and taps are numbered in row-major order.
#pragma once

#include "schema/window.hpp"

namespace tfc::portable {

class WindowWalk {
 public:
  explicit WindowWalk(const Window& window) : axes_(as_3d(window)) {}

  Int tap_count() const { return axes_[0].size * axes_[1].size * axes_[2].size; }

  /// Calls `body(input pixel, tap)` for the taps of output pixel `pixel` that lie on the image.
  template <class Body>
  void for_each_source(Int pixel, const Body& body) const {
    const auto& [depth, height, width] = axes_;
    const auto [n, d, h, w] = split(pixel, depth.output(), height.output(), width.output());
    const std::array taps = {depth.taps(d), height.taps(h), width.taps(w)};
    for (Int i = taps[0].begin; i < taps[0].end; ++i) {
      for (Int j = taps[1].begin; j < taps[1].end; ++j) {
        const Int row = (n * depth.input + depth.source(d, i)) * height.input + height.source(h, j);
        for (Int k = taps[2].begin; k < taps[2].end; ++k) {
          body(row * width.input + width.source(w, k), (i * height.size + j) * width.size + k);
        }
      }
    }
  }

  /// Calls `body(output pixel, tap)` for the windows that have a tap on input pixel `pixel`.
  template <class Body>
  void for_each_reader(Int pixel, const Body& body) const {
    const auto& [depth, height, width] = axes_;
    const auto [n, d, h, w] = split(pixel, depth.input, height.input, width.input);
    for (Int i = 0; i < depth.size; ++i) {
      const Int out_d = depth.reader(d, i);
      for (Int j = 0; out_d >= 0 && j < height.size; ++j) {
        const Int out_h = height.reader(h, j);
        const Int row = (n * depth.output() + out_d) * height.output() + out_h;
        for (Int k = 0; out_h >= 0 && k < width.size; ++k) {
          const Int out_w = width.reader(w, k);
          if (out_w >= 0)
            body(row * width.output() + out_w, (i * height.size + j) * width.size + k);
        }
      }
    }
  }

 private:
  static std::array<Int, 4> split(Int pixel, Int depth, Int height, Int width) {
    const Int row = pixel / width;
    return {row / height / depth, row / height % depth, row % height, pixel % width};
  }

  std::array<WindowAxis, 3> axes_;
};

}  // namespace tfc::portable
