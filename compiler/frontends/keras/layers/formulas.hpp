// Formulas that layers of several families, and operations, have in common.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// The product of the last dimension of `x` with a matrix.
Expr times_matrix(Expr x, Expr matrix);
/// `x` with a new dimension of extent 1, whose place may count from the end.
Expr with_axis(Expr x, Int axis);
/// `x` with one dimension moved to another place. Both may count from the end.
Expr moved_axis(Expr x, Int from, Int to);
/// Each element `times` in a row along `axis`.
Expr repeated_along(Expr x, Int axis, Dim times);
/// Each tensor's last dimensions are summed against the other's `axes`, as in NumPy.
Expr tensor_product(Expr left, Expr right, const Ints& left_axes, const Ints& right_axes);

/// The extents of `x` along `axes`.
Dims extents_along(Expr x, const Ints& axes);
/// `values`, which has those extents, with 1 for the other dimensions of `x`.
Expr placed_along(Expr values, Expr x, const Ints& axes);

/// Zero mean and unit variance over `axes`.
Expr standardized(Expr x, const Ints& axes, double epsilon);
Expr over_root_mean_square(Expr x, const Ints& axes, double epsilon);
/// `x` over its length, whose square counts as at least `least_square`.
Expr over_length(Expr x, const Ints& axes, double least_square);

/// Where a layer's `data_format` puts the channels. Its formulas want them last.
class ChannelOrder {
 public:
  explicit ChannelOrder(Settings& settings)
      : is_first_(settings.choice("data_format", {"channels_last", "channels_first"}) !=
                  "channels_last") {}

  bool is_first() const { return is_first_; }
  Expr in(Expr x) const { return is_first_ ? moved_axis(x, 1, -1) : x; }
  Expr out(Expr x) const { return is_first_ ? moved_axis(x, -1, 1) : x; }

 private:
  bool is_first_;
};

}  // namespace tfc::keras
