// A straight-line program on one vector: what a chain of elementwise ops becomes.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "kernels/jit/plan/opcode.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

class Program;

inline constexpr std::uint32_t kLargestByte = 255;

/// What a lane holds at some point of a program: an instruction's result, or a constant.
struct LaneValue {
  Program* program = nullptr;  ///< Null for a constant.
  Int index = -1;
  float constant = 0;

  // NOLINTNEXTLINE(google-explicit-constructor): formulas use literals
  LaneValue(float value) : constant(value) {}
  LaneValue(Program* owner, Int instruction) : program(owner), index(instruction) {}
};

struct Instruction {
  Opcode opcode = Opcode::kGiven;
  /// Earlier instructions, or -1 for `constant`, which only one operand after the first may be.
  Vector<Int> operands;
  float constant = 0;
  Int immediate = 0;
};

class Program {
 public:
  explicit Program(const Isa& isa) : isa_(isa) {}

  const Isa& isa() const { return isa_; }
  LaneValue add(Opcode opcode, Vector<LaneValue> operands, Int immediate = 0);

  /// Removes the last instructions if they only clamp the integer `value` to this range,
  /// and returns the value that they clamped.
  LaneValue without_clamp(LaneValue value, std::int32_t least, std::int32_t most);

  /// Removes the last instruction if it is `opcode` and makes `value`, and returns its operand.
  std::optional<LaneValue> without_last(Opcode opcode, LaneValue value);

  /// If the program begins by adding an operand to the given value, removes that and returns the
  /// operand's number. The given value must then include it.
  std::optional<Int> take_first_addend(Opcode addition);

  const Vector<Instruction>& instructions() const { return instructions_; }
  /// For each instruction, the last one that reads its result, or -1.
  Vector<Int> last_uses() const;

  /// The registers that one vector needs, with that of the given value.
  Int slot_count() const;
  /// Roughly the cycles for one vector, at one arithmetic instruction of each kind per cycle.
  double cycles() const;

 private:
  /// The slot of each instruction's result.
  Vector<Int> slots() const;

  Isa isa_;
  Vector<Instruction> instructions_;
};

/// The instruction `opcode`, in the program of its operands. Not all may be constants.
LaneValue compute(Opcode opcode, Vector<LaneValue> operands, Int immediate = 0);

/// The constant whose lanes hold these bits.
inline LaneValue bits(std::uint32_t pattern) { return std::bit_cast<float>(pattern); }

inline LaneValue operator+(LaneValue a, LaneValue b) { return compute(Opcode::kAdd, {a, b}); }
inline LaneValue operator-(LaneValue a, LaneValue b) { return compute(Opcode::kSub, {a, b}); }
inline LaneValue operator*(LaneValue a, LaneValue b) { return compute(Opcode::kMul, {a, b}); }
inline LaneValue operator/(LaneValue a, LaneValue b) { return compute(Opcode::kDiv, {a, b}); }

}  // namespace tfc::jit
