#include "kernels/jit/drivers/matmul_plan.hpp"

#include "kernels/jit/drivers/narrow/rounded_rows.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/winograd/paired_rows.hpp"
#include "kernels/jit/plan/pairs.hpp"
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

/// Short rows are soon done, so a turn takes more of them, as far as they stay in L1.
Int pixels_per_chunk(Int row_bytes) {
  constexpr Int kChunkBytes = 16 << 10;
  return std::clamp(kChunkBytes / row_bytes, kPixelsPerChunk, 4 * kPixelsPerChunk);
}

}  // namespace

Vector<Ints> MatMulPlan::candidates(const Step& step, const Target& target) {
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

std::optional<MatMulPlan> MatMulPlan::of(const Step& step, const Isa& isa, const Ints& settings) {
  const Stages stages(step);
  const bool is_wide = settings == Ints{kWidePanels};
  if (stages.stages.size() != 1 || !(is_wide || settings.empty())) return std::nullopt;
  const Operation& anchor = *stages.stages[0].anchor;
  if (anchor.inputs.size() != 2 ||
      (!anchor.op.is<MatMul>() && !is_pointwise(anchor, step.input(anchor, 1))))
    return std::nullopt;
  const std::optional<InputRow> input = InputRow::of(step.input(anchor, 0));
  const Tensor& weights = step.input(anchor, 1);
  const std::optional<Multiplier> multiplier = Multiplier::of(step, anchor, isa);
  if (!input || !multiplier || weights.role == Role::kInternal || Strips::of(step, anchor))
    return std::nullopt;

  MatMulPlan plan{.multiply = MultiplyPlan{.multiplier = *multiplier,
                                           .input = *input,
                                           .depth = step.input(anchor, 0).shape().back(),
                                           .panels = {weights.shape().back(), isa, is_wide}}};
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
  return plan.complete(step, stages, isa) ? std::optional(plan) : std::nullopt;
}

std::optional<MatMulPlan> MatMulPlan::of_strips(const Step& step, const Isa& isa) {
  const Stages stages(step);
  if (stages.stages.size() != 1) return std::nullopt;
  const Operation& anchor = *stages.stages[0].anchor;
  const std::optional<Strips> strips = Strips::of(step, anchor);
  if (!strips) return std::nullopt;
  const Layout& input = step.input(anchor, 0).layout;
  if (input.is_blocked() || input.strides.back() > 1) return std::nullopt;

  const Shape& weights = step.input(anchor, 1).shape();
  MatMulPlan plan{.multiply = MultiplyPlan{.multiplier = strips->multiplier(),
                                           .input = InputRow::dense(0, strips->multiplier().input),
                                           .depth = strips->padded_depth(),
                                           .panels = {weights.back(), isa}},
                  .packing = strips->packing(weights),
                  .strips = strips};
  plan.multiply.panels.width = round_up(plan.multiply.panels.width, Strips::kWidth);
  return plan.complete(step, stages, isa) ? std::optional(plan) : std::nullopt;
}

bool MatMulPlan::complete(const Step& step, const Stages& stages, const Isa& isa) {
  const Operation& anchor = *stages.stages[0].anchor;
  std::optional<Epilogue> epilogue = Epilogue::of(step, stages.stages[0], isa);
  if (!epilogue) return false;
  multiply.fit_to(isa);
  multiply.geometry = RowGeometry::pointwise(1);
  multiply.epilogue = std::move(*epilogue);
  tensors = multiply.epilogue.tensors;
  weights_operand = std::ssize(tensors);
  tensors.push_back(anchor.inputs[1]);
  if (!add_input(step, stages, isa)) return false;
  make_loops(step, anchor);
  return true;
}

bool MatMulPlan::add_input(const Step& step, const Stages& stages, const Isa& isa) {
  const Int input = stages.stages[0].anchor->inputs[0];
  Ints operands = {input};
  if (!stages.prologue.empty()) {
    if (step.tensors[input].role != Role::kInternal) return false;
    prologue = {.columns = step.tensors[input].shape().back(),
                .sweeps = {{.program = Program(isa)}}};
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

void MatMulPlan::make_loops(const Step& step, const Operation& anchor) {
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
  multiply.input.pixel = pixels.strides[input_operand()];
  if (is_staged()) read_staged_rows();
}

Int MatMulPlan::staged_row_bytes() const {
  if (rounds_rows()) return RoundedRows::row_bytes(*strips, prologue.has_value());
  return round_up(multiply.is_paired ? offset_of_note(multiply.depth) + Int{sizeof(RowNote)}
                                     : multiply.depth * multiply.multiplier.input_bytes(),
                  kAlignment);
}

void MatMulPlan::read_staged_rows() {
  multiply.input.pixel = staged_row_bytes() / multiply.multiplier.input_bytes();
  if (rounds_rows()) multiply.row_factor_offset = staged_row_bytes() - kFloatBytes;
  if (!prologue) return;
  // Rows that will be rounded leave the prologue as floats.
  pixels.strides[input_operand()] =
      rounds_rows() ? staged_row_bytes() / kFloatBytes : multiply.input.pixel;
  for (Int i = 0; i < std::ssize(prologue->accesses); ++i)
    prologue->accesses[i].strides[2] = pixels.strides[input_operand() + i];
}

bool MatMulPlan::can_be_paired(const Step& step) const {
  // Fewer channels have too little to average their errors over.
  constexpr Int kLeastDepth = 64;
  const Tensor& weights = step.tensors[tensors[weights_operand]];
  const InputRow& input = multiply.input;
  return multiply.multiplier.weights == DType::F32 && weights.role == Role::kConstant &&
         weights.type.count() == multiply.depth * multiply.panels.channels &&
         multiply.depth >= kLeastDepth && !sums_in_blocks(multiply, multiply.depth) &&
         input.channel == 1 && input.run_stride == input.run;
}

MatMulPlan MatMulPlan::with_pairs() const {
  MatMulPlan paired = *this;
  paired.multiply.is_paired = true;
  paired.read_staged_rows();
  return paired;
}

ProductGrid::Sizes MatMulPlan::sizes(const Target& target) const {
  const Tiling tiling = multiply.tiling(target.isa);
  const Int row_bytes = multiply.depth * multiply.multiplier.input_bytes();
  const auto rows = static_cast<double>(outer.count());
  const double staging = static_cast<double>(pixels.extent) *
                         ((prologue ? prologue->cycles_per_row(target) : 0) +
                          (multiply.is_paired ? PairedRows::cycles_per_row(multiply, target) : 0) +
                          (rounds_rows() ? RoundedRows::cycles_per_row(*strips, target) : 0));
  // Each turn widens its panel, which must pay.
  const Int chunk_pixels =
      strips ? std::clamp(target.l2_bytes / 2 / row_bytes, kPixelsPerChunk, 4 * kPixelsPerChunk)
             : pixels_per_chunk(row_bytes);
  return {.units = outer.count() * tiling.tiles,
          .unit_bytes = tiling.width * row_bytes,
          .panels = multiply.panels.count,
          .panel_bytes = strips ? strips->bytes() * multiply.panels.width / Strips::kWidth
                                : multiply.panel_bytes(),
          .least_chunk = ceil_div(chunk_pixels, tiling.width),
          .cycles = rows * multiply.cycles(1, target),
          .input_cycles = rows * staging};
}

bool MatMulPlan::can_halve_panels(const Isa& isa) const {
  return !strips &&
         multiply.panels.width % (2 * std::max(isa.lanes(), 2 * kAlignment / kFloatBytes)) == 0;
}

MatMulPlan MatMulPlan::with_half_panels() const {
  MatMulPlan half = *this;
  Panels& panels = half.multiply.panels;
  half.multiply.unpacked_pitch = multiply.weight_pitch();
  panels.width /= 2;
  panels.count = ceil_div(panels.channels, panels.width);
  return half;
}

double MatMulPlan::cycles_per_panel() const {
  if (strips)
    return strips->widening_cost() * static_cast<double>(multiply.panel_bytes()) / kAlignment;
  // The columns' terms read two thirds of the panel from L2, at about a line in each cycle.
  return multiply.is_paired ? static_cast<double>(2 * multiply.panel_bytes()) / (3 * kAlignment)
                            : 0;
}

double MatMulPlan::cycles_as_it_is(const Target& target) const {
  const ProductGrid grid(sizes(target), target);
  return grid.cycles + static_cast<double>(grid.turns_per_chunk) * cycles_per_panel();
}

MatMulPlan MatMulPlan::for_threads(const Target& target) const {
  // Half panels are read with gaps and are not prefetched, so they must promise a clear gain.
  constexpr double kLeastGain = 1.2;
  const bool halves =
      target.threads > multiply.panels.count && can_halve_panels(target.isa) &&
      kLeastGain * with_half_panels().cycles_as_it_is(target) < cycles_as_it_is(target);
  return halves ? with_half_panels() : *this;
}

double MatMulPlan::cycles(const Target& target) const {
  return for_threads(target).cycles_as_it_is(target);
}

Terms MatMulPlan::terms(const Step& step) const {
  return {.packing = {{tensors[weights_operand], packing}},
          .in_place = step.inputs_only_of(Stages(step).stages[0].epilogue)};
}

Work MatMulPlan::work(const Step& step, const Target& target) const {
  const Tensor& weights = step.tensors[tensors[weights_operand]];
  const Int weight_bytes = weights.role == Role::kConstant ? weights.type.bytes() : 0;
  const ProductGrid::Sizes grid = sizes(target);
  const Int panels = can_halve_panels(target.isa)
                         ? ceil_div(multiply.panels.channels, multiply.panels.width / 2)
                         : grid.panels;
  const double cycles =
      grid.cycles + grid.input_cycles + static_cast<double>(grid.panels) * cycles_per_panel();
  return product_work(cycles, weight_bytes, grid.units * panels, step, target);
}

}  // namespace tfc::jit
