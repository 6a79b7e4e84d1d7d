#include "kernels/jit/generate/channel_row.hpp"

#include <cstddef>
#include <limits>

#include "kernels/contract/cost.hpp"
#include "kernels/jit/generate/emitter.hpp"
#include "kernels/jit/plan/multiplier.hpp"

namespace tfc::jit {
namespace {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the registers' names
using Kind = ChannelPlan::Kind;

constexpr Int kMaxChannelTileWidth = 16;

/// The source of the taps that read padding.
constexpr Int kBeyond = std::numeric_limits<Int>::max();

/// An integer is multiplied as the lower word of its lane, and the upper one is zero.
Multiplier multiplier_of(const ChannelPlan& plan) {
  return plan.sums_floats() ? Multiplier() : kWordMultiplier;
}

/// One for the input, one for each weight of a row of the filter, and the multiplier's.
Int working_registers(const ChannelPlan& plan, const Isa& isa) {
  const Int multiplying = std::ssize(plan.geometry.taps) + multiplier_of(plan).spare_registers(isa);
  return std::max(1 + (plan.kind == Kind::kMultiply ? multiplying : 0),
                  plan.epilogue.spare_registers());
}

class ChannelRowGenerator {
 public:
  ChannelRowGenerator(Assembler& a, const ChannelPlan& plan) : a_(&a), plan_(&plan) {}

  void emit_row(const Tiling& tiling) const {
    Assembler& a = *a_;
    const Int whole = plan_->channels / a.lanes();
    a.xor_(kInputOffset, kInputOffset);
    for (const TileRun& run : tile_runs(plan_->geometry, tiling)) {
      a.repeat(run.count, kTilesLeft, [&] {
        a.xor_(kWeightsOffset, kWeightsOffset);
        if (plan_->geometry.reads_padding)
          a.mov(kPadding, a.argument(offsetof(RowArguments, padding)));
        a.repeat(whole, kVectorsLeft, [&] {
          emit_tile(run, false);
          advance({.vector = 1});
          a.advance(kWeightsOffset, plan_->weights_per_vector, size_of(plan_->weights));
          if (plan_->geometry.reads_padding) a.advance(kPadding, a.lanes(), 1);
        });
        if (whole * a.lanes() < plan_->channels) emit_tile(run, true);
        advance({.position = {0, 0, run.width}, .vector = -whole});
      });
    }
  }

 private:
  static constexpr Xbyak::Reg64 kInputOffset = rsi;
  static constexpr Xbyak::Reg64 kWeightsOffset = rbx;
  static constexpr Xbyak::Reg64 kTilesLeft = rdx;
  static constexpr Xbyak::Reg64 kVectorsLeft = rcx;
  static constexpr Xbyak::Reg64 kTap = r8;
  static constexpr Xbyak::Reg64 kTapsLeft = r9;
  static constexpr Xbyak::Reg64 kInput = r10;
  static constexpr Xbyak::Reg64 kWeights = r11;
  static constexpr Xbyak::Reg64 kPadding = r12;

  void advance(Site step) const {
    advance_operands(*a_, plan_->epilogue.accesses, step);
    step.position[2] *= plan_->geometry.stride;
    a_->advance(kInputOffset, step.offset(plan_->input), plan_->input.element_bytes());
  }

  void emit_tile(const TileRun& run, bool partial) const {
    Assembler& a = *a_;
    Vector<Site> sites;
    for (Int pixel = 0; pixel < run.width; ++pixel) {
      sites.push_back({.given = pixel, .position = {0, 0, pixel}, .partial = partial});
      const bool is_float_max = plan_->kind == Kind::kMax && plan_->sums_floats();
      a.set(a.vector(pixel), is_float_max ? plan_->least : 0);
    }
    prefetch_operands(a, plan_->epilogue.accesses, sites);
    a.mov(kTap, a.argument(offsetof(RowArguments, taps)));
    a.repeat(a.argument(offsetof(RowArguments, tap_count)), kTapsLeft, [&] {
      emit_row_tap(run, partial);
      a.add(kTap, sizeof(RowTap));
    });
    if (plan_->kind == Kind::kAverage) {
      // A product with the reciprocal would not give back the value of a flat image.
      const Xbyak::Ymm divisor = a.vector(run.width);
      for (Int pixel = 0; pixel < run.width; ++pixel) {
        const auto cells = static_cast<float>(plan_->geometry.cells(run.first_pixel + pixel));
        a.vbroadcastss(divisor, ptr[rdi + offsetof(RowArguments, rows)]);
        a.vmulps(divisor, divisor, a.constant(cells));
        if (!plan_->sums_floats()) a.vcvtdq2ps(a.vector(pixel), a.vector(pixel));
        a.vdivps(a.vector(pixel), a.vector(pixel), divisor);
      }
    }
    emit_program(a, plan_->epilogue.program, plan_->epilogue.accesses, sites,
                 register_range(run.width, a.registers()));
  }

  /// Loads each input pixel once, for all the outputs that it reaches.
  void emit_row_tap(const TileRun& run, bool partial) const {
    Assembler& a = *a_;
    const RowGeometry& geometry = plan_->geometry;
    const Xbyak::Ymm input = a.vector(run.width);
    const auto weight = [&](Int tap) { return a.vector(run.width + 1 + tap); };
    a.mov(kInput, qword[kTap + offsetof(RowTap, input)]);
    a.add(kInput, kInputOffset);
    if (plan_->kind == Kind::kMultiply) {
      a.mov(kWeights, qword[kTap + offsetof(RowTap, weights)]);
      for (Int tap = 0; tap < std::ssize(geometry.taps); ++tap) {
        const Int offset = geometry.taps[tap].weights;
        a.load(weight(tap),
               Assembler::at(kWeights + kWeightsOffset, offset, size_of(plan_->weights)), false,
               plan_->weights);
      }
    }
    Map<Int, Vector<std::pair<Int, Int>>> readers;
    for (Int pixel = 0; pixel < run.width; ++pixel) {
      for (Int tap = 0; tap < std::ssize(geometry.taps); ++tap) {
        if (geometry.reads(run.first_pixel + pixel, geometry.taps[tap])) {
          readers[pixel * geometry.stride + geometry.taps[tap].source].emplace_back(pixel, tap);
        } else if (geometry.reads_padding) {
          readers[kBeyond].emplace_back(pixel, tap);
        }
      }
    }
    const Multiplier multiplier = multiplier_of(*plan_);
    for (const auto& [source, uses] : readers) {
      emit_load(input, source, partial);
      for (const auto& [pixel, tap] : uses) {
        const Xbyak::Ymm total = a.vector(pixel);
        switch (plan_->kind) {
          case Kind::kMultiply:
            multiplier.emit(a, total, input, weight(tap), a.registers() - 1);
            break;
          case Kind::kMax:
            plan_->sums_floats() ? a.vmaxps(total, input, total) : a.vpmaxsd(total, total, input);
            break;
          case Kind::kMaxOfBytes: a.vpmaxub(total, total, input); break;
          case Kind::kAverage: multiplier.emit_sum(a, total, input); break;
        }
      }
    }
  }

  void emit_load(const Xbyak::Ymm& to, Int source, bool partial) const {
    Assembler& a = *a_;
    const Access& input = plan_->input;
    if (source == kBeyond) return a.load(to, kPadding, partial, DType::U8);
    const Xbyak::RegExp pixel =
        Assembler::at(kInput, source * input.strides[2], input.element_bytes());
    a.load(to, pixel, partial, input.dtype == DType::I16 ? DType::U16 : input.dtype);
    constexpr std::uint8_t kToUpperHalf = 16;
    if (input.dtype == DType::BF16) a.vpslld(to, to, kToUpperHalf);
    if (a.target().is_beyond_l2(input.tensor_bytes)) {
      a.prefetcht1(ptr[Assembler::at(kInput, source * input.strides[2] + input.strides[1],
                                     input.element_bytes())]);
    }
  }

  Assembler* a_;
  const ChannelPlan* plan_;
};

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
  const double per_tap = kind == Kind::kMultiply ? multiplier_of(*this).cost(target.isa) : 1;
  const double widening = input.element_bytes() < kFloatBytes ? 0.6 : 0;
  const double per_row_tap = per_tap * static_cast<double>(geometry.taps.size()) + widening;
  const double per_pixel = row_taps * per_row_tap / kShareOfPeak + epilogue.program.cycles();
  return static_cast<double>(ceil_div(channels, target.lanes())) *
         (fma_cycles(per_pixel * static_cast<double>(geometry.pixels), target) +
          kCyclesPerTile * static_cast<double>(tiling(target.isa).tiles));
}

ChannelRow::ChannelRow(const ChannelPlan& plan, const Target& target)
    : code_(Assembler::generate(target, plan.channels, [&](Assembler& a) {
        ChannelRowGenerator(a, plan).emit_row(plan.tiling(target.isa));
      })) {}

}  // namespace tfc::jit
