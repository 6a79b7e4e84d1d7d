#include "kernels/jit/generate/multiply_row.hpp"

#include <cstddef>

#include "kernels/jit/generate/emitter.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the registers' names

constexpr Int kUnpackedRowsAhead = 8;
/// A deeper sum is made in blocks of this many terms, so that it does not drift.
constexpr Int kTermsPerBlock = 1024;

bool sums_in_blocks(const MultiplyPlan& plan, const TapSpan& span) {
  return plan.multiplier.sums_floats() && span.depth > 4 * kTermsPerBlock;
}

class Generator {
 public:
  Generator(Assembler& a, const MultiplyPlan& plan, Int channels)
      : a_(&a),
        plan_(&plan),
        multiplier_(plan.multiplier),
        channels_(channels),
        vectors_(ceil_div(channels, a.lanes())),
        broadcast_(a.registers() - 1),
        weights_(broadcast_ - vectors_),
        spare_(weights_ - multiplier_.spare_registers(a.target().isa)) {}

  void emit_row(std::span<const TileRun> runs) const {
    Assembler& a = *a_;
    a.mov(kTileOffset, a.argument(offsetof(RowArguments, input_offset)));
    a.mov(kPrefetch, a.argument(offsetof(RowArguments, prefetch)));
    a.mov(kPrefetchStep, a.argument(offsetof(RowArguments, prefetch_step)));
    a.mov(kTileCounts, a.argument(offsetof(RowArguments, tile_counts)));
    for (std::size_t i = 0; i < runs.size(); ++i)
      a.repeat(qword[kTileCounts + i * sizeof(Int)], kTilesLeft, [&] { emit_tile(runs[i]); });
  }

 private:
  static constexpr Xbyak::Reg64 kTileOffset = rsi;
  static constexpr Xbyak::Reg64 kTilesLeft = rdx;
  static constexpr Xbyak::Reg64 kTap = r8;
  static constexpr Xbyak::Reg64 kTapsLeft = r9;
  static constexpr Xbyak::Reg64 kInput = r10;
  static constexpr Xbyak::Reg64 kWeights = r11;
  static constexpr Xbyak::Reg64 kRunsLeft = rcx;
  static constexpr Xbyak::Reg64 kPrefetch = rbx;
  static constexpr Xbyak::Reg64 kPrefetchStep = rbp;
  static constexpr Xbyak::Reg64 kBlocksLeft = r12;
  static constexpr Xbyak::Reg64 kTileCounts = r13;
  static constexpr Xbyak::Reg64 kPadding = r14;
  /// Only floats have a mask, and they have neither padding nor, when masked, blocks.
  static constexpr Xbyak::Reg64 kMask = kPadding;
  static constexpr Xbyak::Reg64 kColumnTapsLeft = kBlocksLeft;

  /// Where the sum of a register's earlier blocks waits.
  Xbyak::Address total_of(Int index) const { return ptr[Assembler::at(rsp, index * a_->lanes())]; }

  /// Half a register is enough for a short last vector, and twice as fast on some CPUs.
  Xbyak::Ymm sized(Int index, Int vector) const {
    const bool is_short = channels_ - vector * a_->lanes() <= 8;
    return is_short ? Xbyak::Ymm(static_cast<int>(index)) : a_->vector(index);
  }

  /// The registers from `first` on, one for each vector of the panel.
  Vector<Xbyak::Ymm> row_of(Int first) const {
    Vector<Xbyak::Ymm> row;
    for (Int vector = 0; vector < vectors_; ++vector) row.push_back(sized(first + vector, vector));
    return row;
  }

  void emit_tile(const TileRun& run) const {
    Assembler& a = *a_;
    Vector<Site> sites;
    for (Int vector = 0; vector < vectors_; ++vector) {
      for (Int pixel = 0; pixel < run.width; ++pixel) {
        sites.push_back({.given = pixel * vectors_ + vector,
                         .position = {0, 0, pixel},
                         .vector = vector,
                         .partial = (vector + 1) * a.lanes() > channels_});
        a.zero(a.vector(sites.back().given));
      }
    }
    const Int sums = std::ssize(sites);
    for (Int i = sums; i < sums * chains_of(sums); ++i) a.zero(a.vector(i));
    const Vector<TapSpan> spans = spans_of(*plan_, run);
    const auto is_deep = [&](const TapSpan& span) { return sums_in_blocks(*plan_, span); };
    const Int totals = std::ranges::any_of(spans, is_deep) ? sums : 0;
    multiplier_.emit_setup(a, spare_);
    a.advance(rsp, -totals * a.lanes());
    for (Int i = 0; i < totals; ++i) a.vmovups(total_of(i), a.vector(i));
    prefetch_operands(a, plan_->epilogue.accesses, sites);
    for_each_span(spans, [&](const TapSpan& span) { emit_span(run, span); });
    join_chains(sums);
    for (Int i = 0; i < totals; ++i) a.vaddps(a.vector(i), a.vector(i), total_of(i));
    a.advance(rsp, totals * a.lanes());
    if (plan_->has_mask) redo_unless_finite(run, spans);
    const Epilogue& epilogue = plan_->epilogue;
    emit_program(a, epilogue.program, epilogue.accesses, sites,
                 register_range(std::ssize(sites), a.registers()));
    advance_operands(a, epilogue.accesses, {.position = {0, 0, run.width}});
    a.advance(kTileOffset, run.width * plan_->geometry.stride * plan_->input.pixel,
              multiplier_.input_bytes());
  }

  /// Emits `body` for each span, within a loop over the row taps.
  void for_each_span(std::span<const TapSpan> spans,
                     const Closure<void(const TapSpan&)>& body) const {
    Assembler& a = *a_;
    a.mov(kTap, a.argument(offsetof(RowArguments, taps)));
    a.repeat(a.argument(offsetof(RowArguments, tap_count)), kTapsLeft, [&] {
      for (const TapSpan& span : spans) body(span);
      a.add(kTap, sizeof(RowTap));
    });
  }

  /// Points at the input and the weights of a span's first tap.
  void start_span(const TapSpan& span) const {
    Assembler& a = *a_;
    a.mov(kInput, qword[kTap + offsetof(RowTap, input)]);
    a.mov(kWeights, qword[kTap + offsetof(RowTap, weights)]);
    a.lea(kInput, ptr[Assembler::at(kInput + kTileOffset, span.first.source * plan_->input.pixel,
                                    multiplier_.input_bytes())]);
    a.advance(kWeights, span.first.weights, multiplier_.weight_bytes());
  }

  /// Adds all chains to the first, and clears the others.
  void join_chains(Int sums) const {
    Assembler& a = *a_;
    for (Int i = sums; i < sums * chains_of(sums); ++i) {
      multiplier_.emit_sum(a, a.vector(i % sums), a.vector(i));
      a.zero(a.vector(i));
    }
  }

  void emit_span(const TileRun& run, const TapSpan& span) const {
    Assembler& a = *a_;
    const Int depth = span.depth;
    const InputRow& input = plan_->input;
    const Int input_bytes = multiplier_.input_bytes();
    const Int weight_bytes = multiplier_.weight_bytes();
    const bool reads_padding = plan_->geometry.reads_padding && std::ssize(span.pixels) < run.width;
    if (reads_padding) a.mov(kPadding, a.argument(offsetof(RowArguments, padding)));
    start_span(span);
    const auto emit_steps = [&](Int channels) {
      for (Int channel = 0; channel < channels; channel += multiplier_.depth())
        emit_step(run, span,
                  {.begin = channel, .end = std::min(channel + multiplier_.depth(), channels)});
    };
    const auto emit_runs = [&](Int count) {
      a.repeat(count, kRunsLeft, [&] {
        emit_steps(input.run);
        a.advance(kInput, input.run_stride, input_bytes);
        a.advance(kWeights, input.run * plan_->weight_pitch(), weight_bytes);
        if (reads_padding) a.advance(kPadding, input.run, input_bytes);
      });
    };
    const Int runs = depth / input.run;
    const Int runs_per_block = kTermsPerBlock / input.run;
    const Int blocks = sums_in_blocks(*plan_, span) ? runs / runs_per_block : 0;
    a.repeat(blocks, kBlocksLeft, [&] {
      emit_runs(runs_per_block);
      join_chains(run.width * vectors_);
      for (Int i = 0; i < run.width * vectors_; ++i) {
        a.vaddps(a.vector(i), a.vector(i), total_of(i));
        a.vmovups(total_of(i), a.vector(i));
        a.zero(a.vector(i));
      }
    });
    emit_runs(runs - blocks * runs_per_block);
    emit_steps(depth % input.run);
  }

  Xbyak::RegExp weights_at(Int channel, Int vector) const {
    const Int offset = channel * plan_->weight_pitch() + vector * a_->lanes() * multiplier_.depth();
    return Assembler::at(kWeights, offset, multiplier_.weight_bytes());
  }

  /// One step of depth: the outer product of a lane of some pixels and one row of the panel.
  void emit_step(const TileRun& run, const TapSpan& span, Interval channels) const {
    Assembler& a = *a_;
    const Int step = channels.begin / multiplier_.depth();
    const Int sums = run.width * vectors_;
    const Int first_sum = step % chains_of(sums) * sums;
    for (Int vector = 0; vector < vectors_; ++vector) {
      multiplier_.emit_weights(a, sized(weights_ + vector, vector),
                               weights_at(channels.begin, vector));
      // The CPU does not follow so long a stride by itself.
      if (plan_->weight_pitch() > plan_->panels.width)
        a.prefetcht0(ptr[weights_at(channels.begin + kUnpackedRowsAhead, vector)]);
    }
    for (Int i = share_of(plan_->prefetches, kPrefetchPeriod, step % kPrefetchPeriod).size(); i > 0;
         --i) {
      a.prefetcht1(ptr[kPrefetch]);
      a.add(kPrefetch, kPrefetchStep);
    }
    for (const Int pixel : plan_->geometry.reads_padding ? iota(run.width) : span.pixels) {
      emit_input(run, span, pixel, channels);
      multiplier_.emit_each(a, row_of(first_sum + pixel * vectors_), a.vector(broadcast_),
                            row_of(weights_), spare_);
    }
  }

  void emit_input(const TileRun& run, const TapSpan& span, Int pixel, Interval channels) const {
    const RowGeometry& geometry = plan_->geometry;
    const InputRow& input = plan_->input;
    const Xbyak::Ymm to = sized(broadcast_, 0);
    if (!std::ranges::contains(span.pixels, pixel))
      return multiplier_.emit_input(*a_, to, kPadding + channels.begin, channels.size());
    // Three bytes are slow to read, and a fourth is there if another pixel follows.
    const Int last = run.first_pixel + (run.count - 1) * run.width + pixel;
    const bool takes_four = channels.size() == 3 && input.pixel > 0 &&
                            last * geometry.stride + span.first.source + 1 < geometry.input_pixels;
    const Int offset = pixel * geometry.stride * input.pixel + channels.begin * input.channel;
    multiplier_.emit_input(*a_, to, Assembler::at(kInput, offset, multiplier_.input_bytes()),
                           takes_four ? 4 : channels.size());
  }

  /// A NaN or an infinity that has met the zero of a masked tap has left a NaN in the sums.
  void redo_unless_finite(const TileRun& run, std::span<const TapSpan> spans) const {
    Assembler& a = *a_;
    const Int sums = run.width * vectors_;
    const Xbyak::Ymm total = a.vector(broadcast_);
    a.zero(total);
    for (Int i = 0; i < sums; i += 2)
      a.vfmadd231ps(total, a.vector(i), a.vector(std::min(i + 1, sums - 1)));
    Xbyak::Label is_right;
    a.test_finite(total, false, a.vector(weights_));
    a.jz(is_right);
    for (Int i = 0; i < sums; ++i) a.zero(a.vector(i));
    for_each_span(spans, [&](const TapSpan& span) { emit_masked_span(run, span); });
    a.L(is_right);
  }

  /// Points at the mask of the tap whose weights are next. A tap has one row of the mask, and as
  /// large a row of weights for each step of depth.
  void find_mask() const {
    Assembler& a = *a_;
    a.mov(rax, kWeights);
    a.sub(rax, a.argument(offsetof(RowArguments, panel_weights)));
    a.mov(kMask, plan_->steps());
    a.push(rdx);
    a.xor_(edx, edx);
    a.div(kMask);
    a.pop(rdx);
    a.mov(kMask, a.argument(offsetof(RowArguments, panel_mask)));
    a.add(kMask, rax);
  }

  void emit_masked_span(const TileRun& run, const TapSpan& span) const {
    Assembler& a = *a_;
    const InputRow& input = plan_->input;
    const auto emit_steps = [&](Int channels, Int input_elements) {
      for (Int first = 0; first < channels; first += multiplier_.depth())
        emit_masked_step(run, span,
                         {.begin = first, .end = std::min(first + multiplier_.depth(), channels)});
      a.advance(kInput, input_elements, multiplier_.input_bytes());
      a.advance(kWeights, channels * plan_->weight_pitch(), multiplier_.weight_bytes());
    };
    const Int rest = plan_->depth % input.run;
    start_span(span);
    find_mask();
    a.repeat(span.depth / plan_->depth, kColumnTapsLeft, [&] {
      a.repeat(plan_->depth / input.run, kRunsLeft,
               [&] { emit_steps(input.run, input.run_stride); });
      emit_steps(rest, rest * input.channel);
      a.advance(kMask, plan_->panels.width);
    });
  }

  /// A step of depth in which the input is zero for the lanes that the mask leaves out.
  void emit_masked_step(const TileRun& run, const TapSpan& span, Interval channels) const {
    Assembler& a = *a_;
    for (Int vector = 0; vector < vectors_; ++vector) {
      const Xbyak::Ymm weights = sized(weights_, vector);
      const Xbyak::Ymm x = sized(broadcast_, vector);
      multiplier_.emit_weights(a, weights, weights_at(channels.begin, vector));
      for (const Int pixel : span.pixels) {
        emit_input(run, span, pixel, channels);
        a.vandps(x, x, ptr[Assembler::at(kMask, vector * a.lanes())]);
        multiplier_.emit(a, sized(pixel * vectors_ + vector, vector), x, weights, spare_);
      }
    }
  }

  Assembler* a_;
  const MultiplyPlan* plan_;
  Multiplier multiplier_;
  Int channels_;
  Int vectors_;
  /// The first register of each kind.
  Int broadcast_;
  Int weights_;
  Int spare_;
};

}  // namespace

MultiplyRow::MultiplyRow(const MultiplyPlan& plan, const Target& target)
    : tiling_(plan.tiling(target.isa)),
      runs_(tile_runs(plan.geometry, tiling_)),
      last_panel_(plan.panels.count - 1),
      input_bytes_(plan.multiplier.input_bytes()),
      prefetches_per_tap_(std::ssize(plan.geometry.taps) *
                          ceil_div(plan.steps() * plan.prefetches, kPrefetchPeriod)) {
  const auto generate = [&](Int panel) {
    const Int channels = plan.panels.channels_of(panel);
    return Assembler::generate(target, channels,
                               [&](Assembler& a) { Generator(a, plan, channels).emit_row(runs_); });
  };
  full_ = generate(0);
  last_ = plan.panels.channels_of(last_panel_) == plan.panels.channels_of(0)
              ? full_
              : generate(last_panel_);
}

void MultiplyRow::run(RowArguments& arguments, Int panel, Interval tiles, Prefetch prefetch,
                      Int input_offset) const {
  std::array<Int, kMostLoops> counts;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const TileRun& run = runs_[i];
    counts[i] = Interval{.begin = std::max(tiles.begin, run.first_tile),
                         .end = std::min(tiles.end, run.first_tile + run.count)}
                    .size();
  }
  arguments.tile_counts = counts.data();
  arguments.input_offset = input_offset * input_bytes_;
  const Int prefetches = std::max<Int>(1, tiles.size() * arguments.tap_count * prefetches_per_tap_);
  arguments.prefetch = prefetch.bytes > 0 ? prefetch.address : &arguments;
  arguments.prefetch_step =
      prefetch.bytes > 0 ? std::min(kAlignment, ceil_div(prefetch.bytes, prefetches)) : 0;
  (panel == last_panel_ ? last_ : full_).entry(&arguments);
}

}  // namespace tfc::jit
