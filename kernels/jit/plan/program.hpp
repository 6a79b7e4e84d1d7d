// A straight-line program on one vector: what a chain of elementwise ops is lowered to.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/machine/target.hpp"

namespace tfc::jit {

enum class Opcode : std::uint8_t {
  /// The value that the surrounding kernel has computed, in a register that may be overwritten.
  kGiven,
  /// Register number `immediate`, which is only read.
  kPinned,
  /// From and to operand number `immediate`.
  kLoad,
  kStore,
  /// Folds a value into register number `immediate`.
  kFoldSum,
  kFoldProduct,
  /// It may lose a NaN, which the next two keep.
  kFoldMax,
  kFoldGreatest,
  kFoldLeast,
  kConstant,
  kAdd,
  kSub,
  kMul,
  kDiv,
  /// As on x86: the second operand if either is NaN.
  kMax,
  kMin,
  kAnd,
  kOr,
  kXor,
  kSqrt,
  /// a * b + c, rounded once.
  kFma,
  /// `immediate` is x86's rounding mode.
  kRound,
  /// All bits set where x86's predicate `immediate` holds.
  kCompare,
  /// b where a has its sign bit set, else c.
  kSelect,
  /// On lanes that hold 32-bit integers. The comparisons set all bits where they hold.
  kAddIntegers,
  kSubIntegers,
  kMulIntegers,
  kMaxIntegers,
  kMinIntegers,
  kEqualIntegers,
  kGreaterIntegers,
  /// By `immediate` bits.
  kShiftLeft,
  kShiftRight,
  kShiftRightSigned,
  kIntegerToFloat,
  /// Towards zero; the least integer where that is out of range.
  kFloatToInteger,
  /// The same to the nearest, with ties to even.
  kRoundToInteger,
  kRoundToFloat16,
  /// b, but where a has its sign bit set, the portable kernel's function `immediate` of c and d.
  /// It is for the rare arguments that a formula cannot take.
  kPatch,
  /// AVX-512 only: a less its rounding by mode `immediate`, and a * 2^floor(b).
  kFraction,
  kScale,
  /// Sets the flag that is operand number `immediate` if a is a NaN or an infinity.
  kFlagUnlessFinite,
};

inline bool is_fold(Opcode opcode) {
  return opcode >= Opcode::kFoldSum && opcode <= Opcode::kFoldLeast;
}
/// What a fold starts from.
float identity_of(Opcode fold);

class Program;

/// An instruction's result or a constant.
struct Term {
  Program* program = nullptr;  ///< Null for a constant.
  Int index = -1;
  float constant = 0;

  // NOLINTNEXTLINE(google-explicit-constructor): formulas use literals
  Term(float value) : constant(value) {}
  Term(Program* owner, Int instruction) : program(owner), index(instruction) {}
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
  Term add(Opcode opcode, Vector<Term> operands, Int immediate = 0);

  /// Takes back `value` if it is the last instruction and raises an integer to 0, and gives that
  /// integer. Any other value it gives back.
  Term without_floor_of_zero(Term value);

  const Vector<Instruction>& instructions() const { return instructions_; }

  /// The register slot of each instruction's result. The given value arrives in slot 0.
  Int slot_count() const;
  Vector<Int> slots() const;
  /// Roughly the cycles for one vector, at one arithmetic instruction of each kind per cycle.
  double cycles() const;

 private:
  Isa isa_;
  Vector<Instruction> instructions_;
};

/// The instruction `opcode`, in the program of its operands. Not all may be constants.
Term compute(Opcode opcode, Vector<Term> operands, Int immediate = 0);

/// The constant whose lanes hold these bits.
inline Term bits(std::uint32_t pattern) { return std::bit_cast<float>(pattern); }

inline Term operator+(Term a, Term b) { return compute(Opcode::kAdd, {a, b}); }
inline Term operator-(Term a, Term b) { return compute(Opcode::kSub, {a, b}); }
inline Term operator*(Term a, Term b) { return compute(Opcode::kMul, {a, b}); }
inline Term operator/(Term a, Term b) { return compute(Opcode::kDiv, {a, b}); }

}  // namespace tfc::jit
