#include "kernels/jit/plan/program.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {
namespace {

bool commutes(Opcode opcode) {
  using enum Opcode;
  return opcode == kAdd || opcode == kMul || opcode == kAnd || opcode == kOr || opcode == kXor ||
         opcode == kFma || opcode == kAddIntegers;
}

bool is_number(LaneValue value) { return value.program == nullptr && !std::isnan(value.constant); }

bool is_mask(LaneValue value) {
  using enum Opcode;
  if (value.program == nullptr) return false;
  const Opcode maker = value.program->instructions()[value.index].opcode;
  return maker == kCompare || maker == kEqualIntegers || maker == kGreaterIntegers;
}

Known known_of(Opcode opcode, std::span<const LaneValue> operands) {
  if (opcode == Opcode::kSelect) return is_mask(operands[0]) ? kFirstIsMask : kNothing;
  if (is_number(operands[0])) return kFirstIsNumber;
  return is_number(operands[1]) ? kSecondIsNumber : kNothing;
}

}  // namespace

LaneValue Program::add(Opcode opcode, Vector<LaneValue> operands, Int immediate) {
  if (opcode == Opcode::kMax || opcode == Opcode::kMin || opcode == Opcode::kSelect)
    immediate = known_of(opcode, operands);
  if (commutes(opcode) && operands[0].program == nullptr) std::swap(operands[0], operands[1]);
  Instruction instruction{
      .opcode = opcode, .operands = Vector<Int>(operands.size()), .immediate = immediate};
  bool may_take_constant = opcode != Opcode::kSelect && opcode != Opcode::kFallBack;
  for (Int i = std::ssize(operands) - 1; i >= 0; --i) {
    if (operands[i].program != nullptr) {
      instruction.operands[i] = operands[i].index;
    } else if (i > 0 && std::exchange(may_take_constant, false)) {
      instruction.operands[i] = -1;
      instruction.constant = operands[i].constant;
    } else {
      instruction.operands[i] = std::ssize(instructions_);
      instructions_.push_back({.opcode = Opcode::kConstant, .constant = operands[i].constant});
    }
  }
  instructions_.push_back(std::move(instruction));
  return {this, std::ssize(instructions_) - 1};
}

LaneValue Program::without_clamp(LaneValue value, std::int32_t least, std::int32_t most) {
  for (const auto& [opcode, bound] :
       {std::pair(Opcode::kMaxIntegers, least), std::pair(Opcode::kMinIntegers, most)}) {
    const Instruction& last = instructions_.back();
    const bool has_bound = last.opcode == opcode && last.operands[1] < 0 &&
                           std::bit_cast<std::int32_t>(last.constant) == bound;
    const std::optional<LaneValue> clamped = has_bound ? without_last(opcode, value) : std::nullopt;
    if (!clamped) break;
    value = *clamped;
  }
  return value;
}

std::optional<LaneValue> Program::without_last(Opcode opcode, LaneValue value) {
  if (value.index != std::ssize(instructions_) - 1 || instructions_.back().opcode != opcode)
    return std::nullopt;
  value.index = instructions_.back().operands[0];
  instructions_.pop_back();
  return value;
}

std::optional<Int> Program::take_first_addend(Opcode addition) {
  constexpr Int kSum = 2;
  if (std::ssize(instructions_) <= kSum) return std::nullopt;
  const Vector<Int> uses = last_uses();
  const Instruction load = instructions_[1];
  if (load.opcode != Opcode::kLoad || instructions_[kSum].opcode != addition || uses[0] != kSum ||
      uses[1] != kSum)
    return std::nullopt;
  instructions_.erase(instructions_.begin() + 1, instructions_.begin() + kSum + 1);
  for (Instruction& instruction : instructions_) {
    for (Int& operand : instruction.operands) operand -= operand >= 0 ? kSum : 0;
  }
  return load.immediate;
}

Vector<Int> Program::last_uses() const {
  Vector<Int> uses(instructions_.size(), -1);
  for (Int i = 0; i < std::ssize(instructions_); ++i) {
    for (const Int operand : instructions_[i].operands) {
      if (operand >= 0) uses[operand] = i;
    }
  }
  return uses;
}

Vector<Int> Program::slots() const {
  const Int count = std::ssize(instructions_);
  const Vector<Int> last_use = last_uses();
  Vector<Int> slots(count, -1);
  Vector<Int> busy_until;
  const bool overwrites_addend = traits_of(isa_).overwrites_addend;
  for (Int i = 0; i < count; ++i) {
    const Instruction& instruction = instructions_[i];
    if (instruction.opcode == Opcode::kPinned) continue;
    // An operand that dies here gives up its slot, which spares a multiply-add a move.
    auto slot = is_sink(instruction.opcode) ? busy_until.end() : std::ranges::find(busy_until, i);
    if (overwrites_addend && instruction.opcode == Opcode::kFma) {
      const Int addend = instruction.operands[2];
      const bool dies = addend >= 0 && slots[addend] >= 0 && last_use[addend] == i;
      slot = dies ? busy_until.begin() + slots[addend] : busy_until.end();
    }
    if (slot == busy_until.end())
      slot = std::ranges::find_if(busy_until, [&](Int until) { return until < i; });
    if (slot == busy_until.end()) slot = busy_until.insert(slot, 0);
    *slot = std::max(last_use[i], i);
    slots[i] = slot - busy_until.begin();
  }
  return slots;
}

Int Program::slot_count() const { return std::ranges::max(slots()) + 1; }

double Program::cycles() const {
  const IsaTraits traits = traits_of(isa_);
  double total = 0;
  for (const Instruction& instruction : instructions_) {
    const bool divides = instruction.opcode == Opcode::kDiv || instruction.opcode == Opcode::kSqrt;
    total += divides ? traits.division_cost : traits.instruction_cost;
  }
  return total;
}

LaneValue compute(Opcode opcode, Vector<LaneValue> operands, Int immediate) {
  Program* program = std::ranges::find_if(operands, &LaneValue::program)->program;
  return program->add(opcode, std::move(operands), immediate);
}

}  // namespace tfc::jit
