#include "kernels/jit/drivers/winograd/paired_rows.hpp"

#include <bit>
#include <cmath>
#include <cstddef>

#include "kernels/jit/plan/lane_arithmetic.hpp"
#include "kernels/jit/plan/pairs.hpp"

namespace tfc::jit {
namespace {

/// The sign with which each pair's product of inputs starts a sum, for the widest vector.
constexpr std::array<float, 16> kSignsOfPairs = {-1, 1, -1, 1, -1, 1, -1, 1,
                                                 -1, 1, -1, 1, -1, 1, -1, 1};

Access rows_of(Int pitch, const Isa& isa) {
  return {.strides = {0, 0, pitch}, .vector = isa.lanes()};
}
Access member_of_notes(const MultiplyPlan& plan) {
  return {.strides = {0, 0, plan.input.pixel}, .broadcast = true};
}

/// Adds a sweep that stores the sum of `term(program)` over each row in operand `result`.
void add_sum(MapPlan& plan, Int result, const Isa& isa, LaneValue (*term)(Program&)) {
  auto& [program, finish] = plan.sweeps.emplace_back(Program(isa), Program(isa));
  program.add(Opcode::kFoldSum, {term(program)}, 0);
  finish->add(Opcode::kStore, {finish->add(Opcode::kGiven, {})}, result);
}

/// The operands are the source, and the notes' `squares` and `magnitudes`.
MapPlan measuring(const MultiplyPlan& plan, Int pitch, const Isa& isa) {
  MapPlan map{.columns = plan.depth,
              .accesses = {rows_of(pitch, isa), member_of_notes(plan), member_of_notes(plan)}};
  add_sum(map, 1, isa, [](Program& program) {
    const LaneValue x = program.add(Opcode::kLoad, {}, 0);
    return x * x;
  });
  add_sum(map, 2, isa,
          [](Program& program) { return magnitude(program.add(Opcode::kLoad, {}, 0)); });
  return map;
}

/// The operands are the source's first two thirds, the signs, and the notes' `row_term`.
MapPlan summing_pairs(const MultiplyPlan& plan, Int pitch, const Isa& isa) {
  MapPlan map{.columns = Thirds(plan.depth).size,
              .accesses = {rows_of(pitch, isa), rows_of(pitch, isa), {}, member_of_notes(plan)}};
  add_sum(map, 3, isa, [](Program& program) {
    const LaneValue first = program.add(Opcode::kLoad, {}, 0);
    const LaneValue both = first * program.add(Opcode::kLoad, {}, 1);
    return both * program.add(Opcode::kLoad, {}, 2);
  });
  return map;
}

/// The operands are the source, the notes' `scale`, and the result.
MapPlan scaling(const MultiplyPlan& plan, Int pitch, const Isa& isa) {
  MapPlan map{
      .columns = plan.depth,
      .sweeps = {{.program = Program(isa)}},
      .accesses = {rows_of(pitch, isa), member_of_notes(plan), rows_of(plan.input.pixel, isa)}};
  Program& program = map.sweeps[0].program;
  const LaneValue x = program.add(Opcode::kLoad, {}, 0);
  program.add(Opcode::kStore, {x * program.add(Opcode::kLoad, {}, 1)}, 2);
  return map;
}

/// A paired sum's error is a share of the row's norm, where a plain one's is a share of the terms.
/// The two are alike if the norm is spread over many channels. That leaves out a row of zeros, and
/// one with a NaN, an infinity, or a few values that dwarf the rest.
bool suits_pairs(const RowNote& note, Int depth) {
  // Twice the share of a column's weights that compiler/fusion/paired_sums.cpp lets be tiny.
  constexpr float kLeastSpread = 1.0F / 16;
  constexpr float kMostSquares = 0x1p80F;
  // Five times what chance leaves. More comes of a row that alternates as the pairs' forms do.
  constexpr float kMostRowTerm = 3;
  const float root_of_depth = std::sqrt(static_cast<float>(depth));
  return note.squares > 1 / kMostSquares && note.squares < kMostSquares &&
         note.magnitudes * note.magnitudes >=
             kLeastSpread * static_cast<float>(depth) * note.squares &&
         std::abs(note.row_term) * root_of_depth <= kMostRowTerm * note.squares;
}

/// The power of two that is within a factor of √2 of the root of `squares`.
float rough_root(float squares) {
  constexpr std::uint32_t kHalfOfBias = 64;
  const std::uint32_t half_of_exponent =
      std::bit_cast<std::uint32_t>(squares) >> (kMantissaBits + 1U);
  return std::bit_cast<float>((half_of_exponent + kHalfOfBias) << std::uint32_t{kMantissaBits});
}

void settle_as_paired(RowNote& note, Int rounds) {
  note.paired_rounds = rounds;
  note.plain_rounds = 0;
  note.inverse_scale = rough_root(note.squares);
  note.scale = 1 / note.inverse_scale;
  note.row_term *= note.scale * note.scale;
  note.column_share = 1;
}

}  // namespace

PairedRows::PairedRows(const MultiplyPlan& plan, Int source_pitch, const Target& target)
    : depth_(plan.depth),
      row_bytes_(plan.input.pixel * kFloatBytes),
      measure_(measuring(plan, source_pitch, target.isa), target),
      sum_pairs_(summing_pairs(plan, source_pitch, target.isa), target),
      scale_(scaling(plan, source_pitch, target.isa), target) {}

double PairedRows::cycles_per_row(const MultiplyPlan& plan, const Target& target) {
  constexpr double kCyclesPerNote = 30;
  double cycles = kCyclesPerNote;
  for (const auto pass : {measuring, summing_pairs, scaling})
    cycles += pass(plan, plan.depth, target.isa).cycles_per_row(target);
  return cycles;
}

void PairedRows::run(std::byte* source, std::byte* staged, Int rows) const {
  const Thirds thirds(depth_);
  std::byte* notes = staged + offset_of_note(depth_);
  const auto note_of = [&](Int row) -> RowNote& {
    return *reinterpret_cast<RowNote*>(notes + row * row_bytes_);
  };
  std::byte* first_third = source + thirds.rest * kFloatBytes;
  std::array signs = kSignsOfPairs;
  measure_.run({source, notes + offsetof(RowNote, squares), notes + offsetof(RowNote, magnitudes)},
               rows);
  sum_pairs_.run({first_third, first_third + thirds.size * kFloatBytes, as_operand(signs.data()),
                  notes + offsetof(RowNote, row_term)},
                 rows);
  bool is_paired = true;
  for (Int row = 0; row < rows; ++row) is_paired &= suits_pairs(note_of(row), depth_);
  for (Int row = 0; row < rows; ++row) {
    if (is_paired) {
      settle_as_paired(note_of(row), thirds.rounds);
    } else {
      note_of(row) = {.plain_rounds = thirds.rounds, .scale = 1, .inverse_scale = 1};
    }
  }
  scale_.run({source, notes + offsetof(RowNote, scale), staged}, rows);
}

}  // namespace tfc::jit
