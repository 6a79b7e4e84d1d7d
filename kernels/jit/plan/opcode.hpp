// What a program can do to the lanes of a vector. An opcode means the same on every instruction
// set, so an assembler spells out whatever its CPU does otherwise.
#pragma once

#include <cstdint>
#include <limits>

namespace tfc::jit {

/// The operands are called a, b, c and d. A mask has all bits of a lane set or none.
enum class Opcode : std::uint8_t {
  // Opcodes of programs only. The emitter turns each into calls of the assembler.

  /// The value that the surrounding kernel has computed, in a register that may be overwritten.
  kGiven,
  /// Register number `immediate`, which is only read.
  kPinned,
  kConstant,
  /// From and to the tensor that is the program's operand number `immediate`.
  kLoad,
  kStore,
  /// The same for a float32 that is yet to be rounded to bfloat16, as by kRoundToBfloat16.
  kStoreAsBfloat16,
  /// The same for bytes, to which each lane's kLowWord saturates.
  kStoreLowWords,
  /// b, but where a has its sign bit set, the portable kernel's function `immediate` of c and d.
  /// It serves the rare arguments that a formula cannot take.
  kFallBack,
  /// Sets the flag that is operand number `immediate` if a is a NaN or an infinity.
  kFlagUnlessFinite,

  // Folds, for `Assembler::fold`. A program folds a into register number `immediate`.

  kFoldSum,
  kFoldProduct,
  /// The quickest maximum, which may lose a NaN.
  kFoldMax,
  /// The maximum and the minimum that stay NaN once they have met one.
  kFoldGreatest,
  kFoldLeast,

  // All the rest are for `Assembler::apply`. These are on float32.

  kAdd,
  kSub,
  kMul,
  kDiv,
  /// a > b ? a : b, and a < b ? a : b. So they give b if either is NaN. Of two zeros they may give
  /// either. `immediate` is a `Known`.
  kMax,
  kMin,
  kSqrt,
  /// a * b + c, rounded once.
  kFma,
  /// To a whole number, by the `Rounding` in `immediate`.
  kRound,
  /// To the nearest float32 that is also a float16, with ties to even.
  kRoundToFloat16,
  /// The same for bfloat16, but a denormal becomes 0. Only where `IsaTraits::has_bfloat16`.
  kRoundToBfloat16,
  /// The mask of the lanes where the `Predicate` in `immediate` holds for a and b.
  kCompare,
  /// a less the nearest whole number, which is 0 for an infinity; and a * 2^floor(b). Only where
  /// `IsaTraits::has_scale`.
  kFraction,
  kScale,

  // On bits.

  kAnd,
  kOr,
  kXor,
  /// b where a has its sign bit set, else c. `immediate` is a `Known`.
  kSelect,
  /// By `immediate` bits.
  kShiftLeft,
  kShiftRight,
  kShiftRightSigned,

  // On int32, which wraps. The comparisons give masks.

  kAddIntegers,
  kSubIntegers,
  kMulIntegers,
  /// a shifted right by b bits, with its sign. Beyond 31 bits only that is left.
  kShiftIntegersRight,
  kMaxIntegers,
  kMinIntegers,
  kEqualIntegers,
  kGreaterIntegers,
  kIntegerToFloat,
  /// The lower word, with its sign. Only where `IsaTraits::rounds_by_adding`.
  kLowWord,
  /// Towards zero. A NaN, or a float that is out of range, gives the least integer.
  kFloatToInteger,
  /// To the nearest, with ties to even. A float below the range gives the least integer. One above
  /// it, or a NaN, may give any.
  kRoundToInteger,

  // On both words, or on all four unsigned bytes, of each lane.

  kAddWords,
  kSubWords,
  /// The lower half of the product.
  kMulWords,
  kShiftWordsLeft,
  kShiftWordsRight,
  kShiftWordsRightSigned,
  kMaxBytes,
};

/// Only the last three hold where an operand is NaN.
enum Predicate : std::uint8_t { kEqual, kLess, kLessEqual, kUnordered, kNotEqual, kNotLessEqual };

/// What a program can tell of an instruction's operands, so that an assembler may do less.
enum Known : std::uint8_t { kNothing, kFirstIsNumber, kSecondIsNumber, kFirstIsMask };

enum Rounding : std::uint8_t { kToEven, kDown, kUp };

inline bool is_store(Opcode opcode) {
  return opcode >= Opcode::kStore && opcode <= Opcode::kStoreLowWords;
}

inline bool is_fold(Opcode opcode) {
  return opcode >= Opcode::kFoldSum && opcode <= Opcode::kFoldLeast;
}

/// These have no result, and use their slot as a spare register.
inline bool is_sink(Opcode opcode) {
  return is_store(opcode) || opcode == Opcode::kFlagUnlessFinite || is_fold(opcode);
}

/// What a fold starts from.
inline float identity_of(Opcode fold) {
  switch (fold) {
    case Opcode::kFoldSum: return 0;
    case Opcode::kFoldProduct: return 1;
    case Opcode::kFoldLeast: return std::numeric_limits<float>::infinity();
    default: return -std::numeric_limits<float>::infinity();
  }
}

}  // namespace tfc::jit
