// A convolution, a transposed convolution or a pooling with its epilogue, one output row at a time.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/window_plan.hpp"
#include "kernels/jit/generate/channel_row.hpp"
#include "kernels/jit/generate/multiply_row.hpp"

namespace tfc::jit {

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
