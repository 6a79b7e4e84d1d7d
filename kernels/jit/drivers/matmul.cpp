// The loops of matrix products and 1x1 convolutions.

#include <cstring>
#include <ranges>

#include "kernels/jit/drivers/matmul_plan.hpp"
#include "kernels/jit/drivers/narrow/rounded_rows.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/winograd/paired_rows.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/generate/multiply_row.hpp"
#include "kernels/jit/generate/paired_tile.hpp"
#include "kernels/jit/generate/strip_loops.hpp"
#include "kernels/jit/kernels.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// The depth of a block, or 0 for all in one. While a thread does one block, it fetches the next.
/// That pays where it has few turns, since the first tile would fetch the whole first panel alone;
/// and where a panel and the next one would crowd the input out of L2.
Int depth_block_for(const MultiplyPlan& multiply, const ProductGrid& grid, const Target& target) {
  constexpr Int kSmallBlockBytes = 24 << 10;
  constexpr Int kLargeBlockBytes = 64 << 10;
  constexpr Int kFewTiles = 32;
  const Int tiles = grid.sizes.units * grid.sizes.panels / grid.threads;
  const bool is_brief = grid.threads > 2 && tiles <= kFewTiles;
  const Int blocks = multiply.panel_bytes() / (is_brief ? kSmallBlockBytes : kLargeBlockBytes);
  if ((!is_brief && multiply.panel_bytes() <= target.l2_bytes / 4) || blocks < 2 ||
      grid.chunk == 1 || multiply.unpacked_pitch || multiply.is_paired ||
      sums_in_blocks(multiply, multiply.depth))
    return 0;
  return round_up(ceil_div(multiply.depth, blocks), multiply.input.run);
}

/// The code for one block of the depth. All but the last block only store their sums.
MultiplyPlan block_of(MultiplyPlan multiply, Int depth, bool is_last, const Isa& isa) {
  if (depth == 0) return multiply;
  multiply.resumes = true;
  multiply.depth = is_last ? (multiply.depth - 1) % depth + 1 : depth;
  if (!is_last) {
    multiply.widest_tile = multiply.tiling(isa).width;
    multiply.epilogue = Epilogue::store_only(multiply.panels.width, isa);
  }
  return multiply;
}

class MatMulRoutine {
 public:
  MatMulRoutine(const MatMulPlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        operands_(step, plan.tensors),
        grid_(plan.sizes(target), target),
        block_depth_(plan.strips ? 0 : depth_block_for(plan.multiply, grid_, target)),
        multiply_(grid_.row_for(block_of(plan.multiply, block_depth_, true, target.isa), target)),
        lanes_(target.lanes()),
        staged_row_bytes_(plan.staged_row_bytes()) {
    if (block_depth_ > 0)
      block_ = grid_.row_for(block_of(plan.multiply, block_depth_, false, target.isa), target);
    if (plan.prologue) prologue_.emplace(*plan.prologue, target);
    if (plan.multiply.is_paired) {
      paired_rows_.emplace(plan.multiply, plan.pixels.strides[plan.input_operand()], target);
      column_terms_.emplace(plan.multiply, target);
    }
    if (plan.strips) widen_.emplace(*plan.strips, plan.multiply.panels.width, target);
    if (plan.rounds_rows()) {
      rounded_rows_.emplace(*plan.strips, plan.pixels.strides[plan.input_operand()],
                            staged_row_bytes_, target);
    }
    const Int last_dim = std::ssize(plan.packing.strides) - 1;
    for (Int panel = 0; panel < plan.multiply.panels.count; ++panel)
      panel_offsets_.push_back(plan.packing.offset(last_dim, panel * plan.multiply.panels.width));
    for (Int i = plan.input_operand(); i < std::ssize(plan.tensors); ++i) {
      const Tensor& operand = step.tensors[plan.tensors[i]];
      if (is_far(operand, target) && operand.layout.strides.back() == 1) far_operand_ = i;
    }
  }

  Int threads() const { return grid_.threads; }
  /// A thread's scratch holds its sums, then a chunk of staged rows, and then for each panel
  /// whether it has the columns' terms.
  Int bytes_per_thread() const {
    return sums_bytes() + staged_bytes() +
           (column_terms_ ? round_up(plan_.multiply.panels.count, kAlignment) : 0);
  }

  void operator()(const Call& call) const {
    if (is_one_tile()) return multiply_one_tile(call);
    for (Int thread = 0; column_terms_ && thread < threads(); ++thread)
      std::fill_n(known_panels(call, thread), plan_.multiply.panels.count, false);
    grid_.run(call, [&](const ProductGrid::Turn& turn) {
      std::byte* sums = call.scratch + turn.thread * bytes_per_thread();
      std::byte* staged = sums + sums_bytes();
      if (plan_.is_staged()) {
        if (turn.starts_chunk) stage(call, turn.chunk, staged);
        staged +=
            (pixel_number(turn.units.begin) - pixel_number(turn.chunk.begin)) * staged_row_bytes_;
      }
      multiply(call, turn, staged, sums);
    });
  }

 private:
  bool is_one_tile() const {
    return grid_.threads == 1 && grid_.sizes.units == 1 && !block_ && !column_terms_ && !widen_;
  }

  /// With a row or a few, a panel takes less time than `multiply` does to find its operands.
  void multiply_one_tile(const Call& call) const {
    constexpr Interval kTile{.end = 1};
    const MultiplyPlan& all = plan_.multiply;
    const Offsets& at = plan_.outer.start;
    const Int input = plan_.input_operand();
    const Int weights = plan_.weights_operand;
    if (plan_.is_staged()) stage(call, kTile, call.scratch);
    RowTap tap{.input = plan_.is_staged() ? call.scratch : operands_.at(call, input, at[input])};
    // The rest is left unset, since clearing it takes as long as a small panel.
    RowArguments arguments;
    arguments.taps = &tap;
    arguments.tap_count = 1;
    const Int vectors = all.panels.width / lanes_;
    for (const auto [panel, offset] : std::views::enumerate(panel_offsets_)) {
      tap.weights = operands_.at(call, weights, at[weights] + offset);
      for (Int i = 0; i < weights; ++i) {
        arguments.operands[i] =
            operands_.at(call, i, at[i] + panel * vectors * all.epilogue.accesses[i].vector);
      }
      multiply_.run(arguments, panel, kTile, grid_.after(tap.weights, !all.unpacked_pitch));
    }
  }

  Int chunk_pixels() const { return grid_.chunk * multiply_.tiling().width; }
  Int sum_row_bytes() const { return plan_.multiply.panels.width * kFloatBytes; }
  /// The sums are those of a turn's earlier blocks, or else the terms of each panel's columns.
  /// A product of strips has its widened panel there instead.
  Int sums_bytes() const {
    if (widen_) return plan_.multiply.panel_bytes();
    const Int rows = block_ ? chunk_pixels() : column_terms_ ? plan_.multiply.panels.count : 0;
    return round_up(rows * sum_row_bytes(), kAlignment);
  }
  Int staged_bytes() const { return plan_.is_staged() ? chunk_pixels() * staged_row_bytes_ : 0; }

  bool* known_panels(const Call& call, Int thread) const {
    return reinterpret_cast<bool*>(call.scratch + thread * bytes_per_thread() + sums_bytes() +
                                   staged_bytes());
  }

  /// A thread sums a panel's terms at its first turn there.
  const std::byte* terms_of_columns(const Call& call, const ProductGrid::Turn& turn,
                                    const std::byte* weights, std::byte* sums) const {
    std::byte* terms = sums + turn.panel * sum_row_bytes();
    if (!std::exchange(known_panels(call, turn.thread)[turn.panel], true))
      column_terms_->run(weights, terms);
    return terms;
  }

  Int pixel_number(Int unit) const {
    const Tiling& tiling = multiply_.tiling();
    return unit / tiling.tiles * plan_.pixels.extent + tiling.first_pixel(unit % tiling.tiles);
  }

  /// Calls `body(tiles, offsets)` for the part of `units` in each row.
  template <class Body>
  void for_each_row(Interval units, const Body& body) const {
    const Tiling& tiling = multiply_.tiling();
    for_each_row_of(units, tiling.tiles, [&](Int row, Interval tiles) {
      body(tiles, plan_.pixels.advanced(plan_.outer.at(row), tiling.first_pixel(tiles.begin)));
    });
  }

  void stage(const Call& call, Interval units, std::byte* staged) const {
    const Tiling& tiling = multiply_.tiling();
    const Int input = plan_.input_operand();
    for_each_row(units, [&](Interval tiles, Offsets at) {
      // Paired rows are made a tile at a time.
      const Int together = paired_rows_ ? 1 : tiles.size();
      for (Int tile = tiles.begin; tile < tiles.end; tile += together) {
        const Int count = tiling.pixels({tile, tile + together}).size();
        if (prologue_) run_prologue(call, at, count, staged);
        std::byte* const source = prologue_ ? staged : operands_.at(call, input, at[input]);
        if (paired_rows_) paired_rows_->run(source, staged, count);
        if (rounded_rows_) rounded_rows_->run(source, staged, count);
        at = plan_.pixels.advanced(at, count);
        staged += count * staged_row_bytes_;
      }
    });
  }

  void run_prologue(const Call& call, const Offsets& at, Int rows, std::byte* staged) const {
    Pointers operands{staged};
    for (Int i = plan_.input_operand() + 1; i < std::ssize(plan_.tensors); ++i)
      operands[i - plan_.input_operand()] = operands_.at(call, i, at[i]);
    prologue_->run(operands, rows);
  }

  /// As much of the input as `tiles` take, right after theirs.
  Prefetch next_input(const Call& call, const Offsets& at, Interval tiles) const {
    const Int operand = far_operand_.value_or(0);
    const Int count = multiply_.tiling().pixels(tiles).size() * plan_.pixels.strides[operand];
    return {.address = operands_.at(call, operand, at[operand] + count),
            .bytes = count * operands_.element_bytes(operand)};
  }

  /// Sums all blocks but the last into `sums`, and moves `tap` on to that one. Returns the size of
  /// a block's weights.
  Int multiply_blocks(RowTap& tap, const ProductGrid::Turn& turn, Interval tiles,
                      std::byte* sums) const {
    const MultiplyPlan& all = plan_.multiply;
    const Int bytes = block_depth_ * all.panels.width * all.multiplier.weight_bytes();
    const Int blocks = (all.depth - 1) / block_depth_;
    std::memset(sums, 0, multiply_.tiling().pixels(tiles).size() * sum_row_bytes());
    for (Int block = 0; block < blocks; ++block) {
      RowArguments arguments{
          .operands = {sums}, .taps = &tap, .tap_count = 1, .earlier_sums = sums};
      block_->run(arguments, turn.panel, tiles,
                  {.address = tap.weights + bytes, .bytes = turn.is_cold ? bytes : 0});
      tap.input +=
          block_depth_ / all.input.run * all.input.run_stride * all.multiplier.input_bytes();
      tap.weights += bytes;
    }
    return bytes;
  }

  void multiply(const Call& call, const ProductGrid::Turn& turn, const std::byte* staged,
                std::byte* sums) const {
    const Interval units = turn.units;
    const Int panel = turn.panel;
    const bool ahead = turn.looks_ahead && !plan_.multiply.unpacked_pitch;
    const Int first_channel = panel * plan_.multiply.panels.width;
    const Int input = plan_.input_operand();
    const Int weights = plan_.weights_operand;
    const Int panel_offset = panel_offsets_[panel];
    if (widen_) {
      widen_->run(operands_.at(call, weights, panel_offset),
                  ceil_div(plan_.multiply.panels.channels_of(panel), Strips::kWidth), sums);
    }
    Int done = 0;
    for_each_row(units, [&](Interval tiles, const Offsets& at) {
      RowTap tap{.input = plan_.is_staged() ? staged : operands_.at(call, input, at[input]),
                 .weights = operands_.at(call, weights, at[weights] + panel_offset)};
      RowArguments arguments{.taps = &tap, .tap_count = 1, .earlier_sums = sums};
      if (column_terms_) arguments.column_terms = terms_of_columns(call, turn, tap.weights, sums);
      for (Int i = 0; i < weights; ++i) {
        arguments.operands[i] = operands_.at(
            call, i, at[i] + first_channel / lanes_ * plan_.multiply.epilogue.accesses[i].vector);
      }
      Prefetch next = grid_.after(tap.weights, ahead).part(done, units.size());
      next.bytes *= tiles.size();
      if (widen_) tap.weights = sums;
      if (block_) next.bytes = std::min(next.bytes, multiply_blocks(tap, turn, tiles, sums));
      if (!ahead && far_operand_)
        next = next_input(call, at, tiles).part(panel, plan_.multiply.panels.count);
      multiply_.run(arguments, panel, tiles, next);
      done += tiles.size();
      if (plan_.is_staged()) staged += multiply_.tiling().pixels(tiles).size() * staged_row_bytes_;
    });
  }

  MatMulPlan plan_;
  Operands operands_;
  ProductGrid grid_;
  Int block_depth_;
  /// For the whole depth, or for its last block; and for any other block.
  MultiplyRow multiply_;
  std::optional<MultiplyRow> block_;
  std::optional<MapRows> prologue_;
  /// Only for Winograd's inner product.
  std::optional<PairedRows> paired_rows_;
  std::optional<ColumnTerms> column_terms_;
  /// Only for strips of narrow weights.
  std::optional<WidenStrips> widen_;
  std::optional<RoundedRows> rounded_rows_;
  /// Of each panel's first weight.
  Ints panel_offsets_;
  Int lanes_;
  Int staged_row_bytes_;
  /// The operand of the input that is worth prefetching, if any.
  std::optional<Int> far_operand_;
};

}  // namespace

Routine MatMulPlan::routine(const Step& step, const Target& target) const {
  const MatMulRoutine run(for_threads(target), step, target);
  Routine routine{.run = run,
                  .threads = run.threads(),
                  .scratch_bytes = run.threads() * run.bytes_per_thread()};
  const Tensor& weights = step.tensors[tensors[weights_operand]];
  if (has_few_rows() && weights.role == Role::kConstant) {
    routine.streamed = {.tensor = tensors[weights_operand],
                        .bytes = span_of(weights.shape(), packing) * size_of(weights.type.dtype)};
  }
  return routine;
}

const Kernel kMatMul = planned_kernel<MatMulPlan>("jit.matmul");

}  // namespace tfc::jit
