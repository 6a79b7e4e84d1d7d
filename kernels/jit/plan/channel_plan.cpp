#include "kernels/jit/plan/channel_plan.hpp"

#include "kernels/contract/cost.hpp"
#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMaxChannelTileWidth = 16;

MultiplyTraits multiply_traits(const ChannelPlan& plan, const Isa& isa) {
  return traits_of(isa, plan.sums_floats() ? Multiplier() : kWordMultiplier);
}

/// One for the input, one for each weight of a row of the filter, and the multiplier's.
Int working_registers(const ChannelPlan& plan, const Isa& isa) {
  const Int multiplying =
      std::ssize(plan.geometry.taps) + multiply_traits(plan, isa).spare_registers;
  return std::max(1 + (plan.kind == ChannelPlan::Kind::kMultiply ? multiplying : 0),
                  plan.epilogue.spare_registers());
}

}  // namespace

Tiling ChannelPlan::tiling(const Isa& isa) const {
  return {geometry.pixels,
          std::min(kMaxChannelTileWidth, isa.registers - working_registers(*this, isa))};
}

bool ChannelPlan::is_compact(const Isa& isa) const {
  constexpr std::size_t kMostTapsOfAllRuns = 256;
  return working_registers(*this, isa) <= isa.registers - 4 &&
         tile_runs(geometry, tiling(isa)).size() * geometry.taps.size() <= kMostTapsOfAllRuns;
}

double ChannelPlan::cycles(double row_taps, const Target& target) const {
  constexpr double kCyclesPerTile = 12;
  constexpr double kShareOfPeak = 0.8;
  const double per_tap = kind == Kind::kMultiply ? multiply_traits(*this, target.isa).cost : 1;
  const double widening = input.element_bytes() < kFloatBytes ? 0.6 : 0;
  const double per_row_tap = per_tap * static_cast<double>(geometry.taps.size()) + widening;
  const double per_pixel = row_taps * per_row_tap / kShareOfPeak + epilogue.program.cycles();
  return static_cast<double>(ceil_div(channels, target.lanes())) *
         (fma_cycles(per_pixel * static_cast<double>(geometry.pixels), target) +
          kCyclesPerTile * static_cast<double>(tiling(target.isa).tiles));
}

}  // namespace tfc::jit
