#include "kernels/jit/generate/strip_loops.hpp"

#include <bit>
#include <cstddef>

#include "kernels/jit/generate/emitter.hpp"
#include "kernels/jit/generate/row_factors.hpp"
#include "schema/integer_weights.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Widens the weights of a strip's rounds, in the last registers.
class StripReader {
 public:
  static constexpr Int kRegisters = 4;
  static constexpr Ptr kWeights{0};

  /// Is given a step of the round, a vector of the strip, and the register with their weights.
  using Use = Closure<void(Int step, Int vector, Vec weights)>;

  StripReader(Assembler& a, const Strips& strips) : a_(&a), strips_(strips) {}

  Int vectors() const { return Strips::kWidth / a_->lanes(); }

  /// Reads the first `steps` of the round at kWeights, and moves that on past them.
  void emit_round(Int steps, const Use& use) const {
    // Far enough ahead to hide the latency of memory, and near enough to waste little at the end.
    constexpr Int kPrefetchDistance = 2048;
    const Int bytes = steps * strips_.round_bytes() / strips_.steps_per_round();
    for (Int line = 0; line < bytes; line += kAlignment)
      a_->prefetch(at(kWeights, kPrefetchDistance + line), Cache::kL1);
    if (strips_.is_int4()) {
      for (Int vector = 0; steps > 0 && vector < vectors(); ++vector) emit_block(vector, use);
    } else {
      for (Int step = 0; step < steps; ++step) emit_step(step, use);
    }
    a_->advance(kWeights, bytes);
  }

 private:
  static constexpr Int kByteBits = 8;
  static constexpr Int kWordBits = 16;

  static float in_both_words(std::uint32_t word) { return std::bit_cast<float>(word * 0x10001U); }
  Vec own(Int number) const { return Vec(a_->registers() - 1 - number); }

  void emit_step(Int step, const Use& use) const {
    const Vec weights = own(0);
    for (Int vector = 0; vector < vectors(); ++vector) {
      const Address from = at(kWeights, (step * vectors() + vector) * a_->vector_bytes() / 2);
      if (strips_.dtype == DType::I8) {
        a_->load_bytes_as_words(weights, from, DType::I8);
      } else {
        a_->load(weights, from, a_->lanes(), strips_.dtype);
      }
      if (strips_.dtype == DType::BF16)
        a_->apply(Opcode::kShiftLeft, weights, {.a = weights, .immediate = kWordBits});
      use(step, vector, weights);
    }
  }

  /// The two words of a lane belong to the block's two groups, so each has its own factors.
  void emit_block(Int vector, const Use& use) const {
    using enum Opcode;
    Assembler& a = *a_;
    const auto [weights, codes, multipliers, offsets] = std::tuple(own(0), own(1), own(2), own(3));
    const auto row = [&](Int number) {
      return at(kWeights, (number * vectors() + vector) * a.vector_bytes());
    };
    a.load_vector(offsets, row(0));
    a.apply(kAnd, multipliers, {offsets, in_both_words(0xFF)});
    a.apply(kShiftWordsRightSigned, offsets, {.a = offsets, .immediate = kByteBits});
    a.apply(kShiftWordsLeft, offsets,
            {.a = offsets, .immediate = std::countr_zero(std::uint64_t{int4::kOffsetUnit})});
    for (Int step = 0; step < strips_.steps_per_round(); ++step) {
      const int4::Place place = int4::place_of(2 * step);
      if (place.shift == 0) a.load_vector(codes, row(place.row));
      if (place.shift > 0)
        a.apply(kShiftWordsRight, weights, {.a = codes, .immediate = place.shift});
      if (place.shift < kWordBits - int4::kCodeBits)
        a.apply(kAnd, weights,
                {place.shift == 0 ? codes : weights, in_both_words(int4::kLargestCode)});
      a.apply(kMulWords, weights, {weights, multipliers});
      a.apply(kAddWords, weights, {weights, offsets});
      use(step, vector, weights);
    }
  }

  Assembler* a_;
  Strips strips_;
};

struct StripArguments {
  Pointers operands;
  const std::byte* input;
  const std::byte* weights;
  /// The strips with all their columns, and the 0 or 1 with fewer that follow.
  Int whole_strips;
  Int last_strips;
};

class MultiplyStripsGenerator {
 public:
  MultiplyStripsGenerator(Assembler& a, const MultiplyPlan& plan, const Strips& strips)
      : a_(&a),
        plan_(&plan),
        strips_(strips),
        reader_(a, strips),
        // The chains are the same on every instruction set, so that floats round alike.
        tile_{.multiplier = plan.multiplier,
              .pixels = plan.geometry.pixels,
              .vectors = reader_.vectors(),
              .chains = kMostStreamedRows / plan.geometry.pixels} {}

  void emit() const {
    Assembler& a = *a_;
    a.load_ptr(StripReader::kWeights, argument(offsetof(StripArguments, weights)));
    a.repeat(argument(offsetof(StripArguments, whole_strips)), kStripsLeft,
             [&] { emit_strip(Strips::kWidth); });
    if (const Int rest = plan_->panels.channels % Strips::kWidth; rest > 0)
      a.repeat(argument(offsetof(StripArguments, last_strips)), kStripsLeft,
               [&] { emit_strip(rest); });
  }

 private:
  static constexpr Ptr kInput{1};
  static constexpr Ptr kStripsLeft{2};
  static constexpr Ptr kRoundsLeft{3};
  static constexpr Ptr kBlocksLeft{4};

  Vec input() const { return Vec(a_->registers() - StripReader::kRegisters - 1); }
  Vec spare() const { return Vec(input().number - 1); }
  Int row_bytes() const { return plan_->input.pixel * plan_->multiplier.input_bytes(); }

  void emit_strip(Int channels) const {
    Assembler& a = *a_;
    a.load_ptr(kInput, argument(offsetof(StripArguments, input)));
    for (Int i = 0; i < tile_.sums() * tile_.chains; ++i) a.set(Vec(i), 0);
    emit_depth();
    if (plan_->row_factor_offset) {
      a.load_ptr(kInput, argument(offsetof(StripArguments, input)));
      apply_row_factors(a, tile_, at(kInput, *plan_->row_factor_offset), row_bytes());
    }
    Vector<Site> sites;
    for (Int vector = 0; vector * a.lanes() < channels; ++vector) {
      for (Int pixel = 0; pixel < tile_.pixels; ++pixel) {
        sites.push_back({.given = tile_.sum(pixel, vector).number,
                         .position = {0, 0, pixel},
                         .vector = vector,
                         .partial = (vector + 1) * a.lanes() > channels});
      }
    }
    const Epilogue& epilogue = plan_->epilogue;
    emit_program(a, epilogue.program, epilogue.accesses, sites,
                 register_range(tile_.sums(), a.registers()));
    advance_operands(a, epilogue.accesses, {.vector = tile_.vectors});
  }

  /// A deep sum of floats is made in blocks, whose total waits on the stack.
  void emit_depth() const {
    Assembler& a = *a_;
    const Int round = strips_.steps_per_round();
    const auto emit_rounds = [&](Int count) {
      a.repeat(count, kRoundsLeft, [&] { emit_round(round); });
    };
    const auto total_of = [&](Int sum) { return at(kStack, sum * a.vector_bytes()); };
    const Int blocks = sums_in_blocks(*plan_, plan_->depth) ? strips_.steps() / kTermsPerBlock : 0;
    const Int totals = blocks > 0 ? tile_.sums() : 0;
    a.advance(kStack, -totals * a.vector_bytes());
    for (Int i = 0; i < totals; ++i) a.store_vector(total_of(i), Vec(i));
    a.repeat(blocks, kBlocksLeft, [&] {
      emit_rounds(kTermsPerBlock / round);
      for (Int i = 0; i < tile_.sums() * tile_.chains; ++i) {
        a.apply(Opcode::kAdd, Vec(i), {Vec(i), total_of(i % totals)});
        a.store_vector(total_of(i % totals), Vec(i));
        a.set(Vec(i), 0);
      }
    });
    emit_rounds((strips_.steps() - blocks * kTermsPerBlock) / round);
    emit_round(strips_.steps() % round);
    for (Int i = tile_.sums(); i < tile_.sums() * tile_.chains; ++i) {
      const Vec first(i % tile_.sums());
      a.apply(plan_->multiplier.addition(), first, {first, Vec(i)});
    }
    for (Int i = 0; i < totals; ++i) a.apply(Opcode::kAdd, Vec(i), {Vec(i), total_of(i)});
    a.advance(kStack, totals * a.vector_bytes());
  }

  void emit_round(Int steps) const {
    Assembler& a = *a_;
    Int loaded = -1;
    reader_.emit_round(steps, [&](Int step, Int vector, Vec weights) {
      for (Int pixel = 0; pixel < tile_.pixels; ++pixel) {
        const Int offset = pixel * row_bytes() + step * kFloatBytes;
        if (std::exchange(loaded, offset) != offset)
          a.broadcast(input(), at(kInput, offset), DType::F32);
        const Vec sum = tile_.sum(pixel, vector, step % tile_.chains);
        if (plan_->multiplier.sums_floats()) {
          a.apply(Opcode::kFma, sum, {weights, input(), sum});
        } else {
          a.multiply_add_words(sum, input(), weights, spare());
        }
      }
    });
    a.advance(kInput, steps * kFloatBytes);
  }

  Assembler* a_;
  const MultiplyPlan* plan_;
  Strips strips_;
  StripReader reader_;
  RegisterTile tile_;
};

struct WideningArguments {
  const std::byte* strip;
  std::byte* panel;
};

void emit_widening(Assembler& a, const Strips& strips, Int panel_width) {
  constexpr Ptr kPanel(1);
  constexpr Ptr kRoundsLeft(2);
  const StripReader reader(a, strips);
  const Int row_bytes = panel_width * kFloatBytes;
  const auto emit_round = [&](Int steps) {
    reader.emit_round(steps, [&](Int step, Int vector, Vec weights) {
      a.store_vector(at(kPanel, step * row_bytes + vector * a.vector_bytes()), weights);
    });
    a.advance(kPanel, steps * row_bytes);
  };
  a.load_ptr(StripReader::kWeights, argument(offsetof(WideningArguments, strip)));
  a.load_ptr(kPanel, argument(offsetof(WideningArguments, panel)));
  const Int round = strips.steps_per_round();
  a.repeat(strips.steps() / round, kRoundsLeft, [&] { emit_round(round); });
  emit_round(strips.steps() % round);
}

}  // namespace

MultiplyStrips::MultiplyStrips(const MultiplyPlan& plan, const Strips& strips, const Target& target)
    : whole_strips_(plan.panels.channels / Strips::kWidth),
      code_(assemble(target, plan.panels.channels,
                     [&](Assembler& a) { MultiplyStripsGenerator(a, plan, strips).emit(); })) {}

void MultiplyStrips::run(const Pointers& operands, const std::byte* input, const std::byte* weights,
                         Interval strips) const {
  const Int last_strips = strips.end > whole_strips_ ? 1 : 0;
  StripArguments arguments{.operands = operands,
                           .input = input,
                           .weights = weights,
                           .whole_strips = strips.size() - last_strips,
                           .last_strips = last_strips};
  code_.entry(&arguments);
}

WidenStrips::WidenStrips(const Strips& strips, Int panel_width, const Target& target)
    : strip_bytes_(strips.bytes()), code_(assemble(target, Strips::kWidth, [&](Assembler& a) {
        emit_widening(a, strips, panel_width);
      })) {}

void WidenStrips::run(const std::byte* first_strip, Int strips, std::byte* panel) const {
  for (Int strip = 0; strip < strips; ++strip) {
    WideningArguments arguments{.strip = first_strip + strip * strip_bytes_,
                                .panel = panel + strip * Strips::kWidth * kFloatBytes};
    code_.entry(&arguments);
  }
}

}  // namespace tfc::jit
