// Matrix products and 1x1 convolutions. All pixels that lie evenly spaced form one row.

#include <cstring>

#include "kernels/contract/cost.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/generate/multiply_row.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/program_builder.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

bool is_pointwise(const Operation& anchor, const Tensor& filter) {
  const auto* convolution = anchor.op.as<Convolution>();
  return convolution != nullptr && filter.shape().end()[-2] == 1 &&
         std::ranges::all_of(convolution->window.fixed(), [](const WindowAxis& axis) {
           return axis.size == 1 && axis.pad_before == 0 && axis.pad_after == 0;
         });
}

/// Packing computed weights pays only if several tiles then read them. Others are read where they
/// lie, if their rows are whole vectors or halves.
bool reads_unpacked(const Step& step, const Operation& anchor) {
  constexpr Int kMostRows = 8;
  constexpr Int kHalfVector = 8;
  constexpr Int kLongestPitch = Int{1} << 20;
  const Tensor& weights = step.input(anchor, 1);
  return anchor.op.is<MatMul>() && is_float32(step, anchor) && weights.role == Role::kInput &&
         !weights.layout.is_blocked() && weights.layout.strides.back() == 1 &&
         weights.shape().back() % kHalfVector == 0 &&
         weights.layout.strides.end()[-2] <= kLongestPitch &&
         step.output(anchor).shape().end()[-2] <= kMostRows;
}

/// The loops' operands are the epilogue's, then the weights, then those that make the input.
struct MatMulPlan {
  MultiplyPlan multiply;
  /// The prologue, which writes a chunk of the input to scratch memory.
  std::optional<MapPlan> prologue;
  Ints tensors;
  Int weights_operand = 0;
  Layout packing;
  LoopNest outer;
  Loop pixels;

  Int input_operand() const { return weights_operand + 1; }
  Int staged_row_bytes() const {
    return round_up(multiply.depth * multiply.multiplier.input_bytes(), kAlignment);
  }

  /// The one setting, if any, asks for wide panels.
  static constexpr Int kWidePanels = 1;

  /// Wide panels are worth a look where the usual ones leave a narrower one over.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    if (!step.has_one_output() || step.has_empty_tensor()) return {};
    const Shape& shape = step.tensors[step.result()].shape();
    if (shape.empty()) return {};
    const Int channels = round_up(shape.back(), target.lanes());
    const auto divides = [&](bool is_wide) {
      return channels % Panels(channels, target.isa, is_wide).width == 0;
    };
    if (divides(false) || !divides(true)) return {Ints()};
    return {Ints(), {kWidePanels}};
  }

  static std::optional<MatMulPlan> of(const Step& step, const Isa& isa, const Ints& settings) {
    const Stages stages(step);
    const bool is_wide = settings == Ints{kWidePanels};
    if (stages.stages.size() != 1 || !(is_wide || settings.empty())) return std::nullopt;
    const Operation& anchor = *stages.stages[0].anchor;
    if (anchor.inputs.size() != 2 ||
        (!anchor.op.is<MatMul>() && !is_pointwise(anchor, step.input(anchor, 1))))
      return std::nullopt;
    const std::optional<Epilogue> epilogue = Epilogue::of(step, stages.stages[0], isa);
    const std::optional<InputRow> input = InputRow::of(step.input(anchor, 0));
    const Tensor& weights = step.input(anchor, 1);
    const std::optional<Multiplier> multiplier = Multiplier::of(step, anchor);
    if (!epilogue || !input || !multiplier || weights.role == Role::kInternal) return std::nullopt;

    MatMulPlan plan{.multiply = MultiplyPlan{.multiplier = *multiplier,
                                             .geometry = RowGeometry::pointwise(1),
                                             .input = *input,
                                             .depth = step.input(anchor, 0).shape().back(),
                                             .panels = {weights.shape().back(), isa, is_wide},
                                             .epilogue = *epilogue},
                    .tensors = epilogue->tensors,
                    .weights_operand = std::ssize(epilogue->tensors)};
    const Int last = weights.type.rank() - 1;
    Ints order = iota(last + 1);
    const Int summed = last - (anchor.op.is<MatMul>() ? 1 : 2);
    std::rotate(order.begin() + summed, order.end() - 1, order.end());
    plan.packing = dense_layout(weights.shape(), order,
                                multiplier->panel_blocks(last, plan.multiply.panels.width, summed));
    if (reads_unpacked(step, anchor)) {
      plan.packing = weights.layout;
      plan.multiply.unpacked_pitch = weights.layout.strides[last - 1];
    }
    plan.tensors.push_back(anchor.inputs[1]);
    if (!plan.add_input(step, stages, isa)) return std::nullopt;
    plan.make_loops(step, anchor);
    return plan;
  }

  bool add_input(const Step& step, const Stages& stages, const Isa& isa) {
    const Int input = stages.stages[0].anchor->inputs[0];
    Ints operands = {input};
    if (!stages.prologue.empty()) {
      if (step.tensors[input].role != Role::kInternal) return false;
      prologue = {.columns = multiply.depth, .sweeps = {{.program = Program(isa)}}};
      ProgramBuilder builder(step, prologue->sweeps[0].program, operands);
      if (!builder.add(stages.prologue)) return false;
      builder.store(input, builder.value(input));
      for (const Int operand : operands) {
        const auto access =
            access_along(step.tensors[operand], step.tensors[input].type.rank() - 1, isa);
        if (!access) return false;
        prologue->accesses.push_back(*access);
      }
    }
    tensors.append_range(operands);
    return std::ssize(tensors) <= kMaxOperands && (!prologue || prologue->fits(isa));
  }

  void make_loops(const Step& step, const Operation& anchor) {
    Shape shape = step.output(anchor).shape();
    const Int rank = std::ssize(shape);
    shape.back() = 1;
    Vector<Walk> walks = walks_of(step, tensors);
    walks[weights_operand].layout = {.strides = Ints(rank)};
    if (const auto* convolution = anchor.op.as<Convolution>()) {
      for (Walk& walk : std::span(walks).subspan(input_operand())) {
        for (Int dim = 1; dim < rank - 1; ++dim)
          walk.layout.strides[dim] *= convolution->window[dim - 1].stride;
      }
    } else {
      std::copy_n(packing.strides.begin(), rank - 2, walks[weights_operand].layout.strides.begin());
    }
    if (prologue) walks[input_operand()].layout = {.strides = Ints(rank)};
    outer = loop_nests(shape, walks, LoopOrder::kAsGiven).front();
    if (!outer.loops.empty() && outer.loops.back().strides[weights_operand] == 0)
      pixels = outer.take_inner();

    multiply.geometry.pixels = multiply.geometry.input_pixels = pixels.extent;
    for (Int i = 0; i < weights_operand; ++i)
      multiply.epilogue.accesses[i].strides[2] = pixels.strides[i];
    if (prologue) {
      pixels.strides[input_operand()] = staged_row_bytes() / multiply.multiplier.input_bytes();
      for (Int i = 0; i < std::ssize(prologue->accesses); ++i)
        prologue->accesses[i].strides[2] = pixels.strides[input_operand() + i];
    }
    multiply.input.pixel = pixels.strides[input_operand()];
  }

  ProductGrid::Sizes sizes(const Target& target) const {
    const Tiling tiling = multiply.tiling(target.isa);
    const Int row_bytes = multiply.depth * multiply.multiplier.input_bytes();
    const auto rows = static_cast<double>(outer.count());
    const double staging =
        prologue ? static_cast<double>(pixels.extent) * prologue->cycles_per_row(target) : 0;
    return {.units = outer.count() * tiling.tiles,
            .unit_bytes = tiling.width * row_bytes,
            .panels = multiply.panels.count,
            .panel_bytes = multiply.panel_bytes(),
            .least_chunk = ceil_div(kPixelsPerChunk, tiling.width),
            .cycles = rows * multiply.cycles(1, target),
            .input_cycles = rows * staging};
  }

  /// Whether half of a panel's row is still whole vectors, and a pair of cache lines.
  bool can_halve_panels(const Isa& isa) const {
    return multiply.panels.width % (2 * std::max(isa.lanes(), 2 * kAlignment / kFloatBytes)) == 0;
  }

  /// Twice the panels, for more threads. They read the weights as those are packed.
  MatMulPlan with_half_panels() const {
    MatMulPlan half = *this;
    Panels& panels = half.multiply.panels;
    half.multiply.unpacked_pitch = multiply.weight_pitch();
    panels.width /= 2;
    panels.count = ceil_div(panels.channels, panels.width);
    return half;
  }

  Terms terms(const Step& step) const {
    return {.packing = {{tensors[weights_operand], packing}},
            .in_place = step.inputs_only_of(Stages(step).stages[0].epilogue)};
  }

  Work work(const Step& step, const Target& target) const {
    const Tensor& weights = step.tensors[tensors[weights_operand]];
    const Int weight_bytes = weights.role == Role::kConstant ? weights.type.bytes() : 0;
    const ProductGrid::Sizes grid = sizes(target);
    const Int panels = can_halve_panels(target.isa)
                           ? ceil_div(multiply.panels.channels, multiply.panels.width / 2)
                           : grid.panels;
    return product_work(grid.cycles + grid.input_cycles, weight_bytes, grid.units * panels, step,
                        target);
  }

  Routine routine(const Step& step, const Target& target) const;
};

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
      grid.chunk == 1 || multiply.unpacked_pitch ||
      sums_in_blocks(multiply, {.depth = multiply.depth}))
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
        block_depth_(depth_block_for(plan.multiply, grid_, target)),
        multiply_(grid_.row_for(block_of(plan.multiply, block_depth_, true, target.isa), target)),
        lanes_(target.lanes()) {
    if (block_depth_ > 0)
      block_ = grid_.row_for(block_of(plan.multiply, block_depth_, false, target.isa), target);
    if (plan.prologue) prologue_.emplace(*plan.prologue, target);
    for (Int i = plan.input_operand(); i < std::ssize(plan.tensors); ++i) {
      const Tensor& operand = step.tensors[plan.tensors[i]];
      if (is_far(operand, target) && operand.layout.strides.back() == 1) far_operand_ = i;
    }
  }

  Int threads() const { return grid_.threads; }
  /// A thread's scratch holds the sums of a turn's earlier blocks, and then what the prologue
  /// makes.
  Int bytes_per_thread() const {
    return sums_bytes() + (prologue_ ? chunk_pixels() * plan_.staged_row_bytes() : 0);
  }

  void operator()(const Call& call) const {
    grid_.run(call, [&](const ProductGrid::Turn& turn) {
      std::byte* sums = call.scratch + turn.thread * bytes_per_thread();
      std::byte* staged = sums + sums_bytes();
      if (prologue_) {
        if (turn.starts_chunk) stage(call, turn.chunk, staged);
        staged += (pixel_number(turn.units.begin) - pixel_number(turn.chunk.begin)) *
                  plan_.staged_row_bytes();
      }
      multiply(call, turn, staged, sums);
    });
  }

 private:
  Int chunk_pixels() const { return grid_.chunk * multiply_.tiling().width; }
  Int sum_row_bytes() const { return plan_.multiply.panels.width * kFloatBytes; }
  Int sums_bytes() const {
    return block_ ? round_up(chunk_pixels() * sum_row_bytes(), kAlignment) : 0;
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
    for_each_row(units, [&](Interval tiles, const Offsets& at) {
      Pointers operands{staged};
      for (Int i = plan_.input_operand() + 1; i < std::ssize(plan_.tensors); ++i) {
        operands[i - plan_.input_operand()] = operands_.at(call, i, at[i]);
      }
      const Int count = multiply_.tiling().pixels(tiles).size();
      prologue_->run(operands, count);
      staged += count * plan_.staged_row_bytes();
    });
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
    const Int last_dim = std::ssize(plan_.packing.strides) - 1;
    const Int panel_offset = plan_.packing.offset(last_dim, first_channel);
    Int done = 0;
    for_each_row(units, [&](Interval tiles, const Offsets& at) {
      RowTap tap{.input = prologue_ ? staged : operands_.at(call, input, at[input]),
                 .weights = operands_.at(call, weights, at[weights] + panel_offset)};
      RowArguments arguments{.taps = &tap, .tap_count = 1, .earlier_sums = sums};
      for (Int i = 0; i < weights; ++i) {
        arguments.operands[i] = operands_.at(
            call, i, at[i] + first_channel / lanes_ * plan_.multiply.epilogue.accesses[i].vector);
      }
      Prefetch next = grid_.after(tap.weights, ahead).part(done, units.size());
      next.bytes *= tiles.size();
      if (block_) next.bytes = std::min(next.bytes, multiply_blocks(tap, turn, tiles, sums));
      if (!ahead && far_operand_)
        next = next_input(call, at, tiles).part(panel, plan_.multiply.panels.count);
      multiply_.run(arguments, panel, tiles, next);
      done += tiles.size();
      if (prologue_) staged += multiply_.tiling().pixels(tiles).size() * plan_.staged_row_bytes();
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
  Int lanes_;
  /// The operand of the input that is worth prefetching, if any.
  std::optional<Int> far_operand_;
};

Routine MatMulPlan::routine(const Step& step, const Target& target) const {
  // Half panels are read with gaps and are not prefetched, so they must promise a clear gain.
  constexpr double kLeastGain = 1.2;
  const auto cycles_of = [&](const MatMulPlan& plan) {
    return ProductGrid(plan.sizes(target), target).cycles;
  };
  const bool halves = target.threads > multiply.panels.count && can_halve_panels(target.isa) &&
                      kLeastGain * cycles_of(with_half_panels()) < cycles_of(*this);
  const MatMulRoutine run(halves ? with_half_panels() : *this, step, target);
  return {.run = run,
          .threads = run.threads(),
          .scratch_bytes = run.threads() * run.bytes_per_thread()};
}

}  // namespace

const Kernel kMatMul = planned_kernel<MatMulPlan>("jit.matmul");

}  // namespace tfc::jit
