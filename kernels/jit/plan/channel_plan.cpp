#include "kernels/jit/plan/channel_plan.hpp"

#include "kernels/contract/cost.hpp"
#include "kernels/jit/plan/few_channels.hpp"
#include "kernels/jit/plan/interleaved_row.hpp"
#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMaxChannelTileWidth = 16;

MultiplyTraits multiply_traits(const ChannelPlan& plan, const Isa& isa) {
  return traits_of(isa, plan.sums_floats() ? Multiplier() : kWordMultiplier);
}

/// One for the input, one for each weight of a pass, and the multiplier's.
Int working_registers(const ChannelPlan& plan, Int taps, const Isa& isa) {
  // Quads need each rotation of the weights, and the registers for inserting a pixel.
  if (plan.kind == ChannelPlan::Kind::kMultiplyQuads)
    return 3 + kTapsPerQuad * plan.quads_of_taps();
  // Interleaved ones need each form of the weights, two for pairs of pixels, and one for the quad.
  if (plan.kind == ChannelPlan::Kind::kMultiplyInterleaved)
    return 3 + plan.tile_vectors() *
                   InterleavedRow(plan.geometry, kMaxChannelTileWidth).forms_of_taps();
  const Int multiplying = taps + multiply_traits(plan, isa).spare_registers;
  return 1 + (plan.kind == ChannelPlan::Kind::kMultiply ? multiplying : 0);
}

Int widest_tile(const ChannelPlan& plan, const Isa& isa) {
  const Int working = working_registers(plan, plan.taps_per_pass(isa), isa);
  return std::min(
      kMaxChannelTileWidth,
      (isa.registers - std::max(working, plan.epilogue.spare_registers())) / plan.tile_vectors());
}

}  // namespace

ChannelPlan::Kind ChannelPlan::kind_of_product(Int taps, const Isa& isa) const {
  constexpr Int kMostQuads = 4;
  const Quads quads = traits_of(isa).quads;
  const bool has_bytes =
      input.dtype == (isa.wants_signed_bytes() ? DType::I8 : DType::U8) && weights == DType::I8;
  if (quads == Quads::kNone || !has_bytes || taps < 2 || taps > kMostQuads * kTapsPerQuad)
    return Kind::kMultiply;
  if (quads == Quads::kInserted) return Kind::kMultiplyQuads;
  // Few channels would have several pixels in a vector, for which these weights are not packed.
  return has_few_channels(channels, isa) ? Kind::kMultiply : Kind::kMultiplyInterleaved;
}

Int ChannelPlan::taps_per_pass(const Isa& isa) const {
  constexpr Int kMostTapsInOnePass = 32;
  // A narrower tile waits for its own sums.
  constexpr Int kLeastWidth = 6;
  const Int taps = std::ssize(geometry.taps);
  if (kind == Kind::kMultiplyInterleaved) return taps;
  if (taps <= kMostTapsInOnePass &&
      isa.registers - working_registers(*this, taps, isa) >= kLeastWidth)
    return taps;
  return isa.registers / 2 - working_registers(*this, 0, isa);
}

Int ChannelPlan::looped_passes(const TileRun& run, const Isa& isa) const {
  const bool is_inside =
      geometry.reads_all(run.first_pixel) && geometry.reads_all(run.first_pixel + run.width - 1);
  const Int taps = std::ssize(geometry.taps);
  const Int pass = taps_per_pass(isa);
  return is_inside && taps > pass ? taps / pass : 0;
}

Tiling ChannelPlan::tiling(const Isa& isa) const {
  return {geometry.pixels, widest_tile(*this, isa)};
}

bool ChannelPlan::is_compact(const Isa& isa) const {
  constexpr Int kMostTapsInCode = 1024;
  if (widest_tile(*this, isa) < 4) return false;
  Int taps = 0;
  for (const TileRun& run : tile_runs(geometry, tiling(isa))) {
    const Int repeats = std::max<Int>(looped_passes(run, isa) - 1, 0);
    taps += std::ssize(geometry.taps) - repeats * taps_per_pass(isa);
  }
  return taps <= kMostTapsInCode;
}

double ChannelPlan::cycles(double row_taps, const Target& target) const {
  constexpr double kCyclesPerTile = 12;
  constexpr double kShareOfPeak = 0.8;
  const double per_tap = kind == Kind::kMultiply ? multiply_traits(*this, target.isa).cost : 1;
  const IsaTraits traits = traits_of(target.isa);
  const double loading =
      traits.has_memory_operands ? 0 : 2 * traits.load_cost * static_cast<double>(geometry.stride);
  const double widening = input.element_bytes() < kFloatBytes ? traits.instruction_cost : 0;
  const double per_row_tap =
      kind == Kind::kMultiplyQuads || kind == Kind::kMultiplyInterleaved
          ? static_cast<double>(quads_of_taps() + geometry.stride)
          : per_tap * static_cast<double>(geometry.taps.size()) + widening + loading;
  const double per_pixel = row_taps * per_row_tap / kShareOfPeak + epilogue.program.cycles();
  return static_cast<double>(ceil_div(channels, target.lanes())) *
         (fma_cycles(per_pixel * static_cast<double>(geometry.pixels), target) +
          kCyclesPerTile * static_cast<double>(tiling(target.isa).tiles));
}

}  // namespace tfc::jit
