// The taps of a resizing by area or with a filter. The compiler works them out where sizes are
// fixed, and a kernel where they vary. Positions are rounded as in TensorFlow's float arithmetic.
#pragma once

#include <array>

#include "schema/ops.hpp"

namespace tfc::resizing {

/// For an op that `is_filtered`, on an image of this shape.
Resample taps_of(const Resize& op, const Shape& image);

/// The same with any scales and shifts, each for the height and then the width. Not for Area.
Resample taps_of(const Resize& op, const Shape& image, std::array<float, 2> scales,
                 std::array<float, 2> shifts);

}  // namespace tfc::resizing
