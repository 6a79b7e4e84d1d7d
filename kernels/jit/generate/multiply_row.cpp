#include "kernels/jit/generate/multiply_row.hpp"

#include <cstddef>

#include "kernels/jit/generate/emitter.hpp"
#include "kernels/jit/generate/paired_tile.hpp"
#include "kernels/jit/generate/row_factors.hpp"
#include "kernels/jit/plan/pairs.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kUnpackedRowsAhead = 8;

/// Whether the sums are cleared once, and go to the epilogue as they are.
bool starts_once(const MultiplyPlan& plan) {
  return !plan.resumes && !plan.is_paired && !plan.has_mask && !plan.row_factor_offset &&
         !sums_in_blocks(plan, plan.depth * std::ssize(plan.geometry.taps));
}

class MultiplyRowGenerator {
 public:
  MultiplyRowGenerator(Assembler& a, const MultiplyPlan& plan, Int channels)
      : a_(&a),
        plan_(&plan),
        multiplier_(plan.multiplier),
        channels_(channels),
        sums_in_order_(a.target().sums_in_order && plan.multiplier.sums_floats()),
        side_by_side_(sums_in_order_ ? 1 : plan.taps_side_by_side(a.target().isa)),
        epilogue_(starts_once(plan)
                      ? plan.epilogue.starting_from_bias(multiplier_.sums_floats(), a.target())
                      : plan.epilogue) {}

  void emit_row(std::span<const TileRun> runs) const {
    Assembler& a = *a_;
    a.load_ptr(kTileOffset, argument(offsetof(RowArguments, input_offset)));
    a.load_ptr(kPrefetch, argument(offsetof(RowArguments, prefetch)));
    a.load_ptr(kPrefetchStep, argument(offsetof(RowArguments, prefetch_step)));
    a.load_ptr(kTileCounts, argument(offsetof(RowArguments, tile_counts)));
    for (Int i = 0; i < std::ssize(runs); ++i)
      a.repeat(at(kTileCounts, i * Int{sizeof(Int)}), kTilesLeft, [&] { emit_tile(runs[i]); });
  }

 private:
  static constexpr Ptr kTileOffset{0};
  static constexpr Ptr kTilesLeft{1};
  static constexpr Ptr kRunsLeft{2};
  static constexpr Ptr kTap{3};
  static constexpr Ptr kTapsLeft{4};
  static constexpr Ptr kInput{5};
  static constexpr Ptr kWeights{6};
  static constexpr Ptr kPrefetch{7};
  static constexpr Ptr kPrefetchStep{8};
  static constexpr Ptr kBlocksLeft{9};
  static constexpr Ptr kTileCounts{10};
  static constexpr Ptr kPadding{11};
  /// Only floats have a mask, and they have no padding.
  static constexpr Ptr kMask = kPadding;
  /// A paired tile has neither.
  static constexpr Ptr kNote = kPadding;
  /// A loop over column taps has no blocks in it.
  static constexpr Ptr kColumnTapsLeft = kBlocksLeft;

  RegisterTile tile_of(const TileRun& run) const {
    const Int vectors = ceil_div(channels_, a_->lanes());
    return {.multiplier = multiplier_,
            .pixels = run.width,
            .channels = channels_,
            .vectors = vectors,
            .chains = sums_in_order_
                          ? 1
                          : plan_->chains(run.width, vectors, side_by_side_, a_->target().isa),
            .taps = side_by_side_,
            .starts_at_zero = !plan_->resumes && !epilogue_.start};
  }

  /// Whether a span is summed in blocks. Which taps form a span depends on the tile, so in order
  /// only a single tap's depth counts.
  bool is_deep(const TapSpan& span) const {
    return sums_in_blocks(*plan_, sums_in_order_ ? plan_->depth : span.depth);
  }

  /// Where the total of a sum's earlier blocks waits.
  Address total_of(Int sum) const { return at(kStack, sum * a_->vector_bytes()); }

  /// From the weights of one input channel to those of the next.
  Int weight_row_bytes() const { return plan_->weight_pitch() * multiplier_.weight_bytes(); }

  void emit_tile(const TileRun& run) const {
    Assembler& a = *a_;
    const RegisterTile tile = tile_of(run);
    Vector<Site> sites;
    for (Int vector = 0; vector < tile.vectors; ++vector) {
      for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
        sites.push_back({.given = tile.sum(pixel, vector).number,
                         .position = {0, 0, pixel},
                         .vector = vector,
                         .partial = (vector + 1) * a.lanes() > channels_});
      }
    }
    if (!plan_->resumes && !plan_->is_paired)
      start_sums(a, epilogue_.start, epilogue_.accesses, sites);
    if (plan_->resumes) load_earlier_sums(tile);
    for (Int i = tile.sums(); i < tile.sums() * tile.chains; ++i) a.set(Vec(i), 0);
    const Vector<TapSpan> spans = spans_of(*plan_, run, side_by_side_);
    const Int totals =
        std::ranges::any_of(spans, [&](const TapSpan& span) { return is_deep(span); }) ? tile.sums()
                                                                                       : 0;
    a.begin_products(tile);
    a.advance(kStack, -totals * a.vector_bytes());
    for (Int i = 0; i < totals; ++i) a.store_vector(total_of(i), Vec(i));
    prefetch_operands(a, epilogue_.accesses, sites);
    for_each_row_tap([&] {
      if (plan_->is_paired) return emit_paired_span(run, spans[0]);
      if (share_their_code(*plan_, run, spans)) return emit_loop_over(spans, run);
      for (const TapSpan& span : spans) emit_span(run, span);
    });
    a.end_products(tile);
    join_chains(tile);
    for (Int i = 0; i < totals; ++i) a.apply(Opcode::kAdd, Vec(i), {Vec(i), total_of(i)});
    a.advance(kStack, totals * a.vector_bytes());
    if (plan_->has_mask) redo_unless_finite(run, spans_of(*plan_, run, 1));
    if (plan_->row_factor_offset) {
      a.load_ptr(kTap, argument(offsetof(RowArguments, taps)));
      start_span(spans[0]);
      apply_row_factors(a, tile, at(kInput, *plan_->row_factor_offset),
                        plan_->input.pixel * multiplier_.input_bytes());
    }
    emit_program(a, epilogue_.program, epilogue_.accesses, sites,
                 register_range(tile.sums(), a.registers()));
    advance_operands(a, epilogue_.accesses, {.position = {0, 0, run.width}});
    a.advance(kTileOffset,
              run.width * plan_->geometry.stride * plan_->input.pixel * multiplier_.input_bytes());
  }

  void load_earlier_sums(const RegisterTile& tile) const {
    Assembler& a = *a_;
    const Address pointer = argument(offsetof(RowArguments, earlier_sums));
    const Int row_bytes = plan_->panels.width * kFloatBytes;
    a.load_ptr(kTemporary, pointer);
    for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
      for (Int vector = 0; vector < tile.vectors; ++vector) {
        a.load_vector(tile.sum(pixel, vector),
                      at(kTemporary, pixel * row_bytes + vector * a.vector_bytes()));
      }
    }
    a.advance(pointer, tile.pixels * row_bytes);
  }

  void for_each_row_tap(const Closure<void()>& body) const {
    Assembler& a = *a_;
    a.load_ptr(kTap, argument(offsetof(RowArguments, taps)));
    a.repeat(argument(offsetof(RowArguments, tap_count)), kTapsLeft, [&] {
      body();
      a.advance(kTap, sizeof(RowTap));
    });
  }

  /// Points at the input and the weights of a span's first tap.
  void start_span(const TapSpan& span) const {
    Assembler& a = *a_;
    a.load_ptr(kInput, at(kTap, offsetof(RowTap, input)));
    a.load_ptr(kWeights, at(kTap, offsetof(RowTap, weights)));
    a.point_at(kInput, at(kInput, kTileOffset) +
                           span.first().source * plan_->input.pixel * multiplier_.input_bytes());
    a.advance(kWeights, span.first().weights * multiplier_.weight_bytes());
  }

  /// Adds all chains to the first, and clears the others.
  void join_chains(const RegisterTile& tile) const {
    for (Int i = tile.sums(); i < tile.sums() * tile.chains; ++i) {
      const Vec first(i % tile.sums());
      a_->apply(multiplier_.addition(), first, {first, Vec(i)});
      a_->set(Vec(i), 0);
    }
  }

  /// A pixel whose taps lie beyond the input reads the padding, or else is left out.
  Vector<TileInput> inputs_of(const TileRun& run, const TapSpan& span) const {
    const RowGeometry& geometry = plan_->geometry;
    const InputRow& input = plan_->input;
    const Int element = multiplier_.input_bytes();
    // By their distance from the first one that the span reads.
    Map<Int, Vector<TileReader>> readers;
    Vector<TileReader> beyond;
    for (Int pixel = 0; pixel < run.width; ++pixel) {
      for (Int tap = 0; tap < std::ssize(span.taps); ++tap) {
        const Int distance = pixel * geometry.stride + span.taps[tap].source - span.first().source;
        const bool is_inside = geometry.reads(run.first_pixel + pixel, span.taps[tap]);
        (is_inside ? readers[distance] : beyond).push_back({.pixel = pixel, .tap = tap});
      }
    }
    const Int last_start =
        (run.first_pixel + (run.count - 1) * run.width) * geometry.stride + span.first().source;
    Vector<TileInput> inputs;
    for (auto& [distance, its_readers] : readers) {
      const bool another_follows = last_start + distance + 1 < geometry.input_pixels;
      inputs.push_back({.readers = std::move(its_readers),
                        .first = at(kInput, distance * input.pixel * element),
                        .channel_bytes = input.channel * element,
                        .has_slack = input.pixel > 0 && another_follows});
    }
    if (geometry.reads_padding && !beyond.empty())
      inputs.push_back({.readers = std::move(beyond), .first = at(kPadding), .channel_bytes = 1});
    return inputs;
  }

  /// Multiplies `depth` channels of a span, and spreads the plan's prefetches over their steps.
  void emit_products(const TileRun& run, const TapSpan& span, Int depth) const {
    Assembler& a = *a_;
    // The CPU does not follow so long a stride by itself.
    const bool rows_lie_apart = plan_->weight_pitch() > plan_->panels.width;
    const Int taps = std::ssize(span.taps);
    const Int tap_pitch = taps > 1 ? span.taps[1].weights - span.first().weights : 0;
    const TileWeights weights{.first = at(kWeights),
                              .channel_bytes = weight_row_bytes(),
                              .prefetch_distance = rows_lie_apart ? kUnpackedRowsAhead : 0,
                              .taps = taps,
                              .tap_bytes = tap_pitch * multiplier_.weight_bytes()};
    a.outer_product(tile_of(run), depth, inputs_of(run, span), weights,
                    [&](Int step) { emit_prefetches(step, taps); });
  }

  void emit_prefetches(Int step, Int taps) const {
    const Int lines =
        share_of(taps * plan_->prefetches, kPrefetchPeriod, step % kPrefetchPeriod).size();
    for (Int line = 0; line < lines; ++line) {
      a_->prefetch(at(kPrefetch), Cache::kL2);
      a_->advance(kPrefetch, kPrefetchStep);
    }
  }

  /// The note of the tile's first row says whether its rounds are paired or plain.
  void emit_paired_span(const TileRun& run, const TapSpan& span) const {
    Assembler& a = *a_;
    const PairedTile paired{.plan = plan_, .tile = tile_of(run), .note = at(kNote)};
    const auto pass_over = [&](Int channels) {
      a.advance(kInput, channels * kFloatBytes);
      a.advance(kWeights, channels * weight_row_bytes());
    };
    const auto emit_plain = [&](Int channels) {
      emit_products(run, span, channels);
      pass_over(channels);
    };
    start_span(span);
    a.point_at(kNote, at(kInput, offset_of_note(plan_->depth)));
    paired.emit_start(a);
    emit_plain(Thirds(plan_->depth).rest);
    a.repeat(at(kNote, offsetof(RowNote, plain_rounds)), kRunsLeft,
             [&] { emit_plain(kChannelsPerRound); });
    a.repeat(at(kNote, offsetof(RowNote, paired_rounds)), kRunsLeft, [&] {
      paired.emit_round(a, at(kInput), at(kWeights), [&](Int step) { emit_prefetches(step, 1); });
      pass_over(kChannelsPerRound / 3);
    });
    paired.emit_finish(a);
  }

  void emit_span(const TileRun& run, const TapSpan& span) const {
    if (meets_padding(run, span)) a_->load_ptr(kPadding, argument(offsetof(RowArguments, padding)));
    start_span(span);
    emit_depth(run, span);
  }

  void emit_loop_over(std::span<const TapSpan> spans, const TileRun& run) const {
    Assembler& a = *a_;
    const InputRow& input = plan_->input;
    const ColumnTap first = spans[0].first();
    const ColumnTap second = spans[1].first();
    const Int runs = plan_->depth / input.run;
    start_span(spans[0]);
    a.repeat(std::ssize(spans), kColumnTapsLeft, [&] {
      // The span that reads the last pixels has the least slack.
      emit_depth(run, second.source > first.source ? spans.back() : spans.front());
      a.advance(kInput, ((second.source - first.source) * input.pixel - runs * input.run_stride) *
                            multiplier_.input_bytes());
      a.advance(kWeights, (second.weights - first.weights) * multiplier_.weight_bytes() -
                              runs * input.run * weight_row_bytes());
    });
  }

  bool meets_padding(const TileRun& run, const TapSpan& span) const {
    return plan_->geometry.reads_padding && std::ssize(span.pixels) < run.width;
  }

  /// Multiplies all of a span's depth, and leaves the pointers after its last whole run.
  void emit_depth(const TileRun& run, const TapSpan& span) const {
    Assembler& a = *a_;
    const RegisterTile tile = tile_of(run);
    const InputRow& input = plan_->input;
    const bool reads_padding = meets_padding(run, span);
    const auto emit_runs = [&](Int count) {
      a.repeat(count, kRunsLeft, [&] {
        emit_products(run, span, input.run);
        a.advance(kInput, input.run_stride * multiplier_.input_bytes());
        a.advance(kWeights, input.run * weight_row_bytes());
        if (reads_padding) a.advance(kPadding, input.run * multiplier_.input_bytes());
      });
    };
    const Int runs = span.depth / input.run;
    const Int runs_per_block = kTermsPerBlock / input.run;
    const Int blocks = is_deep(span) ? runs / runs_per_block : 0;
    a.repeat(blocks, kBlocksLeft, [&] {
      emit_runs(runs_per_block);
      join_chains(tile);
      for (Int i = 0; i < tile.sums(); ++i) {
        a.apply(Opcode::kAdd, Vec(i), {Vec(i), total_of(i)});
        a.store_vector(total_of(i), Vec(i));
        a.set(Vec(i), 0);
      }
    });
    emit_runs(runs - blocks * runs_per_block);
    emit_products(run, span, span.depth % input.run);
  }

  /// A NaN or an infinity that has met the zero of a masked tap has left a NaN in the sums.
  void redo_unless_finite(const TileRun& run, std::span<const TapSpan> spans) const {
    Assembler& a = *a_;
    const RegisterTile tile = tile_of(run);
    const Int sums = tile.sums();
    // Any two of the registers that held the input and a row of weights will do.
    const Vec total(a.registers() - 1);
    const Vec spare(total.number - tile.vectors);
    a.set(total, 0);
    for (Int i = 0; i < sums; i += 2)
      a.apply(Opcode::kFma, total, {Vec(i), Vec(std::min(i + 1, sums - 1)), total});
    a.unless_finite(total, spare, [&] {
      for (Int i = 0; i < sums; ++i) a.set(Vec(i), 0);
      a.begin_products(tile);
      for_each_row_tap([&] {
        for (const TapSpan& span : spans) emit_masked_span(run, span);
      });
    });
  }

  /// Points at the mask of the tap whose weights are next. A tap has one row of the mask, and as
  /// large a row of weights for each step of depth.
  void find_mask() const {
    Assembler& a = *a_;
    a.divide_distance(kWeights, argument(offsetof(RowArguments, panel_weights)), plan_->steps(),
                      kMask);
    a.load_ptr(kMask, argument(offsetof(RowArguments, panel_mask)));
    a.advance(kMask, kTemporary);
  }

  void emit_masked_span(const TileRun& run, const TapSpan& span) const {
    Assembler& a = *a_;
    const InputRow& input = plan_->input;
    const auto emit_channels = [&](Int depth, Int input_elements) {
      a.masked_outer_product(tile_of(run), depth, inputs_of(run, span),
                             {.first = at(kWeights), .channel_bytes = weight_row_bytes()},
                             at(kMask));
      a.advance(kInput, input_elements * multiplier_.input_bytes());
      a.advance(kWeights, depth * weight_row_bytes());
    };
    const Int rest = plan_->depth % input.run;
    start_span(span);
    find_mask();
    a.repeat(span.depth / plan_->depth, kColumnTapsLeft, [&] {
      a.repeat(plan_->depth / input.run, kRunsLeft,
               [&] { emit_channels(input.run, input.run_stride); });
      emit_channels(rest, rest * input.channel);
      a.advance(kMask, plan_->panels.width * Int{sizeof(std::int32_t)});
    });
  }

  Assembler* a_;
  const MultiplyPlan* plan_;
  Multiplier multiplier_;
  Int channels_;
  /// Chains and taps side by side change the order of the terms with the size of the tile.
  bool sums_in_order_;
  Int side_by_side_;
  Epilogue epilogue_;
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
    return assemble(target, channels,
                    [&](Assembler& a) { MultiplyRowGenerator(a, plan, channels).emit_row(runs_); });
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
