// A convolution, a transposed convolution or a pooling with its epilogue, one output row at a time.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/generate/channel_row.hpp"
#include "kernels/jit/generate/multiply_row.hpp"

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

/// Memory that holds only the last `rows` rows of an image, in place of the tensor's own.
struct Ring {
  std::byte* data = nullptr;
  Int rows = 0;
  /// The latest row that lies at the start.
  Int lap = 0;
  /// Of a volume, it holds those rows of a few slices, beginning with this one.
  Int first_slice = 0;

  void make_room_for(Int row) {
    if (row >= lap + rows) lap = row;
  }
  Int slot_of(Int row) const { return row >= lap ? row - lap : row - lap + rows; }
};

class WindowStage {
 public:
  WindowStage(const Step& step, const WindowPlan& plan, const Target& target);

  const WindowPlan& plan() const { return plan_; }
  const std::byte* weights(const Call& call, Int panel) const;

  /// One panel of some rows that follow each other in one image.
  struct RowRange {
    RowPosition first;
    Int rows = 1;
    Int panel = 0;
    Prefetch prefetch;
    /// Dense rows may be cut into pieces, of which this is one.
    Int piece = 0;
    Int pieces = 1;
    /// Room for the taps of a row, if there are many.
    std::span<RowTap> taps;
  };

  /// An output ring must have room for the first row.
  void run(const Call& call, const RowRange& range, const Ring& input = {},
           const Ring& output = {}) const;

 private:
  const std::byte* padding_of(Int panel) const {
    return padding_row_.empty() ? nullptr : padding_row_.data() + input_offsets_[panel];
  }
  const std::byte* mask_of_panel(const Call& call, Int panel) const;
  Int gather_taps(const Call& call, const RowPosition& position, Int panel, const Ring& input,
                  std::span<RowTap> taps) const;
  /// Turns the taps of an inner row into those of the next.
  void slide_taps(std::span<RowTap> taps, Int panel, const Ring& input) const;
  void run_row(RowArguments& arguments, const Pointers& starts, const RowRange& range,
               Prefetch prefetch) const;

  WindowPlan plan_;
  Vector<MultiplyRow> dense_;
  Vector<ChannelRow> channelwise_;
  /// In bytes, as are all the strides and offsets here.
  std::array<Int, 4> input_strides_;
  Int row_tap_bytes_ = 0;
  Int panel_bytes_ = 0;
  /// The input row of the taps that lie beyond the image, if they are not skipped.
  Vector<std::byte> padding_row_;
  /// The rows whose windows lie wholly on the input, as do those of the rows before them.
  Interval sliding_rows_;
  /// The input rows to prefetch for each output row.
  Int fresh_rows_ = 0;
  Vector<std::array<Int, 4>> operand_strides_;
  /// For each panel, the offsets of its first input channel and of its epilogue's operands.
  Ints input_offsets_;
  Vector<Offsets> operand_offsets_;
};

}  // namespace tfc::jit
