// The geometry of convolution and pooling.
#pragma once

#include <algorithm>
#include <array>

#include "support/integers.hpp"

namespace tfc {

/// One spatial dimension of a window that slides over an image.
struct WindowAxis {
  Int input = 1;  ///< The image's extent.
  Int size = 1;   ///< The number of taps.
  Int stride = 1;
  Int dilation = 1;  ///< 1 for adjacent taps.
  Int pad_before = 0;
  Int pad_after = 0;

  Int reach() const { return (size - 1) * dilation + 1; }
  Int output() const {
    return std::max<Int>(0, (input + pad_before + pad_after - reach() + stride) / stride);
  }
  /// The image cell under `tap` of the window at output `position`. It may be padding.
  Int source(Int position, Int tap) const {
    return position * stride + tap * dilation - pad_before;
  }
  /// The output position whose window has `tap` on image cell `cell`, or -1 if there is none.
  Int reader(Int cell, Int tap) const {
    const Int distance = cell - source(0, tap);
    const bool hits = distance >= 0 && distance % stride == 0 && distance / stride < output();
    return hits ? distance / stride : -1;
  }
  /// The taps of the window at output `position` that lie on the image.
  Interval taps(Int position) const {
    const Int first = source(position, 0);
    return {.begin = std::max<Int>(0, ceil_div(-first, dilation)),
            .end = std::min(size, ceil_div(input - first, dilation))};
  }
  bool operator==(const WindowAxis&) const = default;
};

using Window = Vector<WindowAxis>;

/// Depth, height and width, with a trivial depth for a 2-D window.
inline std::array<WindowAxis, 3> as_3d(const Window& window) {
  std::array<WindowAxis, 3> axes;
  std::ranges::copy_backward(window, axes.end());
  return axes;
}

namespace schema {
struct StoredWindowAxis;
}

}  // namespace tfc

// FlatBuffers' object API calls these by name.
namespace flatbuffers {
tfc::schema::StoredWindowAxis Pack(const tfc::WindowAxis& axis);      // NOLINT(*-naming)
tfc::WindowAxis UnPack(const tfc::schema::StoredWindowAxis& stored);  // NOLINT(*-naming)
}  // namespace flatbuffers
