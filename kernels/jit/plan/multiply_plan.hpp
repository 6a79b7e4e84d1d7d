// How a row of products is cut into panels and tiles, and what it costs.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "kernels/jit/plan/epilogue.hpp"
#include "kernels/jit/plan/multiplier.hpp"
#include "kernels/jit/plan/row.hpp"

namespace tfc::jit {

/// Output channels cut into panels, each as wide as a register tile. Weights lie panel by panel.
struct Panels {
  Int channels = 1;
  Int width = 1;
  Int count = 1;

  Panels() = default;
  /// Wide panels may have one vector more, and so tiles of fewer pixels.
  Panels(Int total, const Isa& isa, bool is_wide = false);
  /// The fewest panels of at most `most_vectors`, as even as can be.
  Panels(Int total, Int most_vectors, const Isa& isa);
  Int channels_of(Int panel) const { return std::min(width, channels - panel * width); }
};

/// The tensor of a product's mask, or -1 if it has none.
inline Int mask_of(const Operation& product) {
  return product.inputs.size() > 2 ? product.inputs[2] : -1;
}

/// A mask lies panel by panel, with a row of the panel's width for each tap.
Layout mask_packing(const Shape& mask, const Panels& panels);

/// Where the elements of an input row lie. Floats are read one at a time, so any strides will do.
struct InputRow {
  Int pixel = 0;
  /// Channels are `channel` apart within runs of `run`, which are `run_stride` apart.
  Int channel = 1;
  Int run = 4;
  Int run_stride = 4;

  /// The row whose channels are the last dimension of `tensor`. Nothing if another dimension is
  /// blocked, or if channels narrower than float32 are not adjacent.
  static std::optional<InputRow> of(const Tensor& tensor);
  /// Adjacent channels, in runs of four lanes.
  static InputRow dense(Int pixel, DType dtype);
};

/// result[pixel][channel] = epilogue(sum over row taps, column taps and depth of input * weight)
struct MultiplyPlan {
  Multiplier multiplier;
  RowGeometry geometry;
  InputRow input;
  Int depth = 1;
  Panels panels;
  Epilogue epilogue;
  /// Elements from one row of a panel to the next, if the weights are not packed.
  std::optional<Int> unpacked_pitch;
  /// Whether a mask leaves out some of the taps of some channels. Their weights are zeros, so the
  /// mask matters only to a tile whose sums are not finite, which is then computed again.
  bool has_mask = false;
  /// Whether the sums go on from those of an earlier block of the depth. Not if `sums_in_blocks`.
  bool resumes = false;
  /// Whether it takes Winograd's inner product, on one tap. Each input row then has a `RowNote`.
  bool is_paired = false;
  /// For rounded rows, on one tap: the bytes from a row's start to the float that scales its sums.
  std::optional<Int> row_factor_offset;
  /// For a plan that must have the tiles of another.
  std::optional<Int> widest_tile;

  /// The cache lines that the code prefetches in `kPrefetchPeriod` steps of depth.
  Int prefetches = 2;

  /// Gives `prefetches` and the input's runs what suits the instruction set and the multiplier.
  void fit_to(const Isa& isa);
  /// Prefetches often enough to fetch a whole panel while it computes this many tiles.
  void prefetch_within(Int tiles);
  /// The depth in whole lanes, as packed weights have it.
  Int packed_depth() const { return round_up(depth, multiplier.depth()); }
  Int steps() const { return ceil_div(depth, multiplier.depth()); }
  /// The weights of one panel for one tap.
  Int panel_bytes() const { return packed_depth() * panels.width * multiplier.weight_bytes(); }
  Int weight_pitch() const { return unpacked_pitch.value_or(panels.width); }
  /// How many column taps a tile multiplies side by side. Several save loads, which bound a narrow
  /// panel, but take registers from the sums.
  Int taps_side_by_side(const Isa& isa) const;
  Tiling tiling(const Isa& isa) const;
  /// A tile of few sums would wait for each multiply-add. It has several chains of them instead,
  /// which the steps of depth take in turn.
  Int chains(Int pixels, Int vectors, Int side_by_side, const Isa& isa) const;
  /// Whether the code stays small enough, though each tile at an edge needs its own.
  bool is_compact(const Isa& isa) const;
  /// The time for one row, through all panels.
  double cycles(double row_taps, const Target& target) const;
};

/// Steps of depth over which a plan's `prefetches` are spread.
constexpr Int kPrefetchPeriod = 4;

/// The most loops over depth in the code of a row, counting all its tile runs.
constexpr Int kMostLoops = 128;

/// Column taps that the same pixels of a tile read, and whose inputs and weights follow each other
/// in memory, so that they are one deep tap. Or else several taps side by side.
struct TapSpan {
  /// Those for which all its taps lie on the input.
  Ints pixels;
  Int depth = 0;
  /// The taps that lie side by side, or else the first of those that follow each other.
  std::span<const ColumnTap> taps;

  const ColumnTap& first() const { return taps.front(); }
};

/// `side_by_side` is 1 or the plan's `taps_side_by_side`.
Vector<TapSpan> spans_of(const MultiplyPlan& plan, const TileRun& run, Int side_by_side);
/// Whether a run's spans are the turns of one loop. That takes many of them, alike and evenly
/// spaced, as a long filter has if it is grouped or dilated.
bool share_their_code(const MultiplyPlan& plan, const TileRun& run, std::span<const TapSpan> spans);

/// A deep sum is made in blocks of this many terms, so that it does not drift.
constexpr Int kTermsPerBlock = 1024;
bool sums_in_blocks(const MultiplyPlan& plan, Int depth);

}  // namespace tfc::jit
