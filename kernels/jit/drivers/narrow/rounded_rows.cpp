#include "kernels/jit/drivers/narrow/rounded_rows.hpp"

#include <cstring>

#include "schema/integer_weights.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kCodeBytes = sizeof(std::int16_t);

/// The operands are the floats, the codes and the factor.
MapPlan rounding_plan(const Strips& strips, Int source_pitch, Int row_bytes, const Isa& isa) {
  MapPlan plan{
      .columns = strips.depth,
      .sweeps = {{.program = Program(isa), .finish = Program(isa)}, {.program = Program(isa)}},
      .accesses = {
          {.strides = {0, 0, source_pitch}, .vector = isa.lanes()},
          {.strides = {0, 0, row_bytes / kCodeBytes}, .vector = isa.lanes(), .dtype = DType::I16},
          {.strides = {0, 0, row_bytes / kFloatBytes}, .broadcast = true}}};
  const auto limit = static_cast<float>(strips.row_limit);

  auto& [measure, finish] = plan.sweeps[0];
  const LaneValue size =
      compute(Opcode::kAnd, {measure.add(Opcode::kLoad, {}, 0), bits(~0U >> 1U)});
  measure.add(Opcode::kFoldGreatest, {size}, 0);
  const LaneValue reach = finish->add(Opcode::kGiven, {}) + kLeastReach;
  // An infinity times 0 is NaN.
  finish->add(Opcode::kStore, {reach / limit + reach * 0}, 2);
  finish->add(Opcode::kFoldSum, {limit / reach}, 0);

  Program& round = plan.sweeps[1].program;
  const LaneValue value = round.add(Opcode::kLoad, {}, 0);
  const LaneValue scaled = value * round.add(Opcode::kPinned, {}, 0);
  round.add(Opcode::kStore, {compute(Opcode::kRoundToInteger, {scaled})}, 1);
  return plan;
}

}  // namespace

RoundedRows::RoundedRows(const Strips& strips, Int source_pitch, Int row_bytes,
                         const Target& target)
    : strips_(strips),
      row_bytes_(row_bytes),
      code_(rounding_plan(strips, source_pitch, row_bytes, target.isa), target) {}

Int RoundedRows::row_bytes(const Strips& strips, bool is_in_place) {
  const Int floats = is_in_place ? strips.depth * kFloatBytes : 0;
  return round_up(std::max(floats, strips.padded_depth() * kCodeBytes) + kFloatBytes, kAlignment);
}

double RoundedRows::cycles_per_row(const Strips& strips, const Target& target) {
  return rounding_plan(strips, 0, 0, target.isa).cycles_per_row(target);
}

void RoundedRows::run(std::byte* source, std::byte* staged, Int rows) const {
  code_.run({source, staged, staged + row_bytes_ - kFloatBytes}, rows);
  const Int padding = strips_.padded_depth() - strips_.depth;
  for (Int row = 0; padding > 0 && row < rows; ++row)
    std::memset(staged + row * row_bytes_ + strips_.depth * kCodeBytes, 0, padding * kCodeBytes);
}

}  // namespace tfc::jit
