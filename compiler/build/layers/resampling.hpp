// Resizes float32 images of a fixed height and width with a filter, whose weights are worked out at
// compile time. Positions are rounded as in TensorFlow's float arithmetic.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

struct ResamplingFilter {
  float radius;
  /// The weight of a pixel at a distance, which is not negative.
  double (*weight)(double);
};

/// lanczos1, lanczos3, lanczos5, gaussian, box, triangle, keyscubic or mitchellcubic.
ResamplingFilter resampling_filter(std::string_view name);
/// Each result is the mean of the area that it covers. `size` is the height and the width.
Expr resize_by_area(Expr x, const Ints& size, bool aligns);
/// `size`, `scales` and `shifts` each have a value for the height and one for the width.
Expr scale_and_translate(Expr x, const Ints& size, const std::vector<double>& scales,
                         const std::vector<double>& shifts, const ResamplingFilter& filter,
                         bool antialiases);

}  // namespace tfc
