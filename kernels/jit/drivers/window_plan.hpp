// How a convolution, a transposed convolution or a pooling is cut into rows and panels, how its
// weights are packed, and what it costs.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/plan/channel_plan.hpp"
#include "kernels/jit/plan/multiply_plan.hpp"

namespace tfc::jit {

/// Batch, depth and height. The code that runs for each row divides by nothing: on some CPUs a few
/// divisions take as long as a short row.
using RowPosition = std::array<Int, 3>;

/// Nothing unless `op` is a convolution, a transposed one or a pooling.
std::optional<Window> window_of(const Op& op);

/// An image's strides along batch, depth, height and width.
std::array<Int, 4> image_strides(const Tensor& image);
std::array<Int, 4> byte_strides(const Tensor& image);

struct WindowPlan {
  std::array<WindowAxis, 3> axes;
  /// A transposed convolution runs the window backwards, and so has a phase for each remainder of
  /// the width's stride.
  bool is_transposed = false;
  /// Exactly one of these has a plan for each phase, or for each piece of a row of few channels.
  Vector<MultiplyPlan> dense;
  Vector<ChannelPlan> channelwise;

  Int input = 0;
  Int filter = -1;
  Layout packing;
  /// The filter's mask, if it has one.
  Int mask = -1;
  /// What each channel holds beyond the image. Empty if all hold 0.
  Vector<std::uint8_t> padding;
  /// A channelwise window has one for each of its panels.
  Int groups = 1;
  Int weights_per_tap = 0;
  Int weights_per_row_tap = 0;
  Int weight_bytes = 0;
  /// Batch, depth and height of the result.
  std::array<Int, 3> rows{};

  /// A dense window's panels have at most `panel_vectors`, or else the usual number.
  static std::optional<WindowPlan> of(const Step& step, const Stage& stage, const Isa& isa,
                                      std::optional<Int> panel_vectors = {});

  /// The table of a row's taps lies on the stack up to this length, and else in scratch memory.
  static constexpr Int kFewRowTaps = 256;
  Int row_taps() const { return axes[0].size * axes[1].size; }
  bool has_many_row_taps() const { return row_taps() > kFewRowTaps; }

  Int row_count() const { return product(rows); }
  RowPosition position_of(Int row) const {
    return {row / rows[2] / rows[1], row / rows[2] % rows[1], row % rows[2]};
  }
  /// The panels of all groups.
  Int panel_count() const { return dense.empty() ? groups : groups * dense[0].panels.count; }
  Int panel_bytes() const { return weight_bytes / panel_count(); }
  /// The first channel that a panel reads, and the first that it makes.
  std::pair<Int, Int> first_channels_of(Int panel) const;
  const Epilogue& epilogue() const {
    return dense.empty() ? channelwise[0].epilogue : dense[0].epilogue;
  }
  /// Adds the layouts of the filter and its mask to `terms`.
  void add_packings(const Step& step, Terms& terms) const;
  double cycles(const Target& target) const;
  std::string_view name() const;
};

}  // namespace tfc::jit
