#include "kernels/jit/generate/channel_row.hpp"

#include <bit>
#include <cstddef>
#include <limits>
#include <utility>

#include "kernels/jit/generate/emitter.hpp"
#include "kernels/jit/generate/interleaved_quads.hpp"
#include "kernels/jit/plan/quad_order.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

using Kind = ChannelPlan::Kind;

/// The source of the taps that read padding.
constexpr Int kBeyond = std::numeric_limits<Int>::max();

class ChannelRowGenerator {
 public:
  ChannelRowGenerator(Assembler& a, const ChannelPlan& plan)
      : a_(&a),
        plan_(&plan),
        epilogue_(plan.has_weights()
                      ? plan.epilogue.starting_from_bias(plan.sums_floats(), a.target())
                      : plan.epilogue) {}

  void emit_row(const Tiling& tiling) const {
    Assembler& a = *a_;
    const Int channels = plan_->tile_channels(a.target().isa);
    const Int whole = plan_->channels / channels;
    a.clear(kInputOffset);
    for (const TileRun& run : tile_runs(plan_->geometry, tiling)) {
      a.repeat(run.count, kTilesLeft, [&] {
        a.clear(kWeightsOffset);
        if (plan_->geometry.reads_padding)
          a.load_ptr(kPadding, argument(offsetof(RowArguments, padding)));
        a.repeat(whole, kVectorsLeft, [&] {
          emit_tile(run, channels);
          advance({.vector = plan_->tile_vectors()});
          a.advance(kWeightsOffset, plan_->weights_per_tile * size_of(plan_->weights));
          if (plan_->geometry.reads_padding) a.advance(kPadding, channels);
        });
        if (plan_->channels % channels != 0) emit_tile(run, plan_->channels % channels);
        advance({.position = {0, 0, run.width}, .vector = -whole * plan_->tile_vectors()});
      });
    }
  }

 private:
  static constexpr Ptr kInputOffset{0};
  static constexpr Ptr kTilesLeft{1};
  static constexpr Ptr kVectorsLeft{2};
  static constexpr Ptr kTap{3};
  static constexpr Ptr kTapsLeft{4};
  static constexpr Ptr kInput{5};
  static constexpr Ptr kWeights{6};
  static constexpr Ptr kWeightsOffset{7};
  static constexpr Ptr kPassesLeft{8};
  static constexpr Ptr kPadding{9};

  void advance(Site step) const {
    advance_operands(*a_, epilogue_.accesses, step);
    step.position[2] *= plan_->geometry.stride;
    a_->advance(kInputOffset, step.bytes_into(plan_->input));
  }

  void emit_tile(const TileRun& run, Int channels) const {
    Assembler& a = *a_;
    Vector<Site> sites;
    for (Int vector = 0; vector * a.lanes() < channels; ++vector) {
      for (Int pixel = 0; pixel < run.width; ++pixel) {
        sites.push_back({.given = std::ssize(sites),
                         .position = {0, 0, pixel},
                         .vector = vector,
                         .partial = (vector + 1) * a.lanes() > channels});
      }
    }
    if (plan_->kind == Kind::kMax && plan_->sums_floats()) {
      for (const Site& site : sites) a.set(Vec(site.given), plan_->least);
    } else {
      start_sums(a, epilogue_.start, epilogue_.accesses, sites);
    }
    prefetch_operands(a, epilogue_.accesses, sites);
    if (plan_->kind == Kind::kMultiplyQuads) a.begin_quads(quad_control());
    a.load_ptr(kTap, argument(offsetof(RowArguments, taps)));
    a.repeat(argument(offsetof(RowArguments, tap_count)), kTapsLeft, [&] {
      emit_row_tap(run, channels);
      a.advance(kTap, sizeof(RowTap));
    });
    if (plan_->kind == Kind::kAverage) {
      // A product with the reciprocal would not give back the value of a flat image.
      const Vec divisor(run.width);
      for (Int pixel = 0; pixel < run.width; ++pixel) {
        const auto cells = static_cast<float>(plan_->geometry.cells(run.first_pixel + pixel));
        const Vec sum(pixel);
        a.broadcast(divisor, argument(offsetof(RowArguments, rows)), DType::F32);
        a.apply(Opcode::kMul, divisor, {divisor, cells});
        if (!plan_->sums_floats()) a.apply(Opcode::kIntegerToFloat, sum, {sum});
        a.apply(Opcode::kDiv, sum, {sum, divisor});
      }
    }
    emit_program(a, epilogue_.program, epilogue_.accesses, sites,
                 register_range(std::ssize(sites), a.registers()));
  }

  void emit_row_tap(const TileRun& run, Int channels) const {
    Assembler& a = *a_;
    const bool has_weights = plan_->has_weights();
    const bool partial = channels < a.lanes();
    a.load_ptr(kInput, at(kTap, offsetof(RowTap, input)));
    a.advance(kInput, kInputOffset);
    if (has_weights) a.load_ptr(kWeights, at(kTap, offsetof(RowTap, weights)));
    if (has_weights) a.advance(kWeights, kWeightsOffset);
    if (plan_->kind == Kind::kMultiplyQuads) return emit_quads(run, partial);
    if (plan_->kind == Kind::kMultiplyInterleaved)
      return emit_interleaved_quads(a, {.plan = plan_,
                                        .run = run,
                                        .channels = channels,
                                        .input = kInput,
                                        .weights = kWeights,
                                        .padding = kPadding});
    std::span<const ColumnTap> taps = plan_->geometry.taps;
    const Int pass = plan_->taps_per_pass(a.target().isa);
    if (const Int passes = plan_->looped_passes(run, a.target().isa); passes > 0) {
      // The taps are evenly spaced, so each pass is the first one further on, and so is the rest.
      a.repeat(passes, kPassesLeft, [&] {
        emit_pass(run, taps.first(pass), partial);
        a.advance(kInput, bytes_to_pixel(taps[pass].source - taps[0].source));
        if (has_weights)
          a.advance(kWeights, (taps[pass].weights - taps[0].weights) * size_of(plan_->weights));
      });
      taps = taps.first(taps.size() % pass);
    }
    for (Int first = 0; first < std::ssize(taps); first += pass)
      emit_pass(run, taps.subspan(first, std::min(pass, std::ssize(taps) - first)), partial);
  }

  /// Loads each input pixel once, for all the outputs that it reaches through `taps`.
  void emit_pass(const TileRun& run, std::span<const ColumnTap> taps, bool partial) const {
    Assembler& a = *a_;
    const RowGeometry& geometry = plan_->geometry;
    const Vec input(run.width);
    const auto weight = [&](Int tap) { return Vec(run.width + 1 + tap); };
    if (plan_->kind == Kind::kMultiply) {
      for (Int tap = 0; tap < std::ssize(taps); ++tap) {
        const Int bytes = taps[tap].weights * size_of(plan_->weights);
        a.load(weight(tap), at(kWeights, bytes), a.lanes(), plan_->weights);
        if (const Int pixels = plan_->pixels_per_vector; pixels > 1)
          a.repeat_lanes(weight(tap), plan_->channels / pixels, input);
        if (!plan_->sums_floats()) a.narrow_weight(weight(tap));
      }
    }
    Map<Int, Vector<std::pair<Int, Int>>> readers;
    for (Int pixel = 0; pixel < run.width; ++pixel) {
      for (Int tap = 0; tap < std::ssize(taps); ++tap) {
        if (geometry.reads(run.first_pixel + pixel, taps[tap])) {
          readers[pixel * geometry.stride + taps[tap].source].emplace_back(pixel, tap);
        } else if (geometry.reads_padding) {
          readers[kBeyond].emplace_back(pixel, tap);
        }
      }
    }
    for (const auto& [source, uses] : readers) {
      emit_load(input, source, a.lanes_of(partial));
      for (const auto& [pixel, tap] : uses) accumulate(Vec(pixel), input, weight(tap));
    }
  }

  Vec quad_control() const { return Vec(a_->registers() - 1); }

  void load_quad_of_taps(Vec to, Int number, Vec spare) const {
    const auto taps = std::span(plan_->geometry.taps).subspan(number * kTapsPerQuad);
    a_->set(to, 0);
    for (Int i = 0; i < std::min(kTapsPerQuad, std::ssize(taps)); ++i) {
      a_->insert_bytes(to, i, at(kWeights, taps[i].weights), a_->lanes(), quad_control(), spare);
    }
  }

  /// Slides a quad along the input. Each new pixel replaces the oldest one's byte, so the weights
  /// are rotated to match. A byte that an output has no tap for meets a weight of 0.
  void emit_quads(const TileRun& run, bool partial) const {
    Assembler& a = *a_;
    const Vec quad(run.width);
    const Vec spare(run.width + 1);
    const auto weights = [&](Int taps, Int rotation) {
      return Vec(run.width + 2 + taps * kTapsPerQuad + rotation);
    };
    const Vector<QuadInsert> inserts = quad_inserts(plan_->geometry, run.width);
    for (Int taps = 0; taps < plan_->quads_of_taps(); ++taps) {
      load_quad_of_taps(weights(taps, 0), taps, spare);
      for (Int rotation = 1; rotation < kTapsPerQuad; ++rotation) {
        if (uses_rotation(inserts, taps, rotation))
          a.rotate_bytes(weights(taps, rotation), weights(taps, 0), rotation);
      }
    }
    // This also spares the first insert a wait for the last tile.
    a.set(quad, 0);
    const Int first_source = run.first_pixel * plan_->geometry.stride;
    for (const auto& [source, position, products] : inserts) {
      const bool is_inside =
          Interval{.end = plan_->geometry.input_pixels}.contains(first_source + source);
      if (is_inside || plan_->geometry.reads_padding) {
        const Address from = is_inside ? at(kInput, bytes_to_pixel(source)) : at(kPadding);
        a.insert_bytes(quad, position, from, a.lanes_of(partial), quad_control(), spare);
        if (is_inside) prefetch_next_row(from);
      } else {
        a.apply(Opcode::kAnd, quad, {quad, std::bit_cast<float>(~(0xFFU << (8 * position)))});
      }
      for (const QuadProduct& product : products)
        a.multiply_add_quads(Vec(product.pixel), quad, weights(product.taps, product.rotation));
    }
  }

  void accumulate(Vec total, Vec input, Vec weight) const {
    using enum Opcode;
    Assembler& a = *a_;
    const bool has_floats = plan_->sums_floats();
    switch (plan_->kind) {
      case Kind::kMultiply:
        return has_floats ? a.apply(kFma, total, {weight, input, total})
                          : a.multiply_add_factor(total, input, weight, Vec(a.registers() - 1));
      case Kind::kMax:
        return has_floats ? a.apply(kMax, total, {input, total})
                          : a.apply(kMaxIntegers, total, {total, input});
      case Kind::kMultiplyQuads:
      case Kind::kMultiplyInterleaved: std::unreachable();
      case Kind::kMaxOfBytes: return a.apply(kMaxBytes, total, {total, input});
      case Kind::kAverage: return a.apply(has_floats ? kAdd : kAddIntegers, total, {total, input});
    }
  }

  Int bytes_to_pixel(Int source) const {
    return source * plan_->input.strides[2] * plan_->input.element_bytes();
  }

  /// Loads `count` channels of input pixel `source`.
  void emit_load(Vec to, Int source, Int count) const {
    Assembler& a = *a_;
    const Access& input = plan_->input;
    const auto load = [&](const Address& from, DType dtype) {
      const bool is_factor = plan_->kind == Kind::kMultiply && !plan_->sums_floats();
      is_factor ? a.load_factor(to, from, count, dtype) : a.load(to, from, count, dtype);
    };
    if (source == kBeyond) return load(at(kPadding), input.dtype);
    const Address pixel = at(kInput, bytes_to_pixel(source));
    load(pixel, input.dtype);
    constexpr Int kToUpperHalf = 16;
    if (input.dtype == DType::BF16)
      a.apply(Opcode::kShiftLeft, to, {.a = to, .immediate = kToUpperHalf});
    prefetch_next_row(pixel);
  }

  void prefetch_next_row(const Address& pixel) const {
    const Access& input = plan_->input;
    // Narrow vectors would ask for each line four times, each at the price of a multiply-add.
    if (4 * a_->vector_bytes() > kAlignment && a_->target().is_beyond_l2(input.tensor_bytes))
      a_->prefetch(pixel + input.strides[1] * input.element_bytes(), Cache::kL2);
  }

  Assembler* a_;
  const ChannelPlan* plan_;
  Epilogue epilogue_;
};

}  // namespace

ChannelRow::ChannelRow(const ChannelPlan& plan, const Target& target)
    : code_(assemble(target, plan.channels, [&](Assembler& a) {
        ChannelRowGenerator(a, plan).emit_row(plan.tiling(target.isa));
      })) {}

}  // namespace tfc::jit
