// The opcodes, the folds and the table of constants.

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/jit/arm64/arm64_assembler.hpp"

namespace tfc::jit::arm64 {
namespace {

/// For the opcodes that are one instruction on two registers.
Form binary_form(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case kAdd:
    case kFoldSum: return "fadd.4s";
    case kSub: return "fsub.4s";
    case kMul:
    case kFoldProduct: return "fmul.4s";
    case kDiv: return "fdiv.4s";
    // These two give NaN if either operand is one.
    case kFoldMax:
    case kFoldGreatest: return "fmax.4s";
    case kFoldLeast: return "fmin.4s";
    case kAnd: return "and.16b";
    case kOr: return "orr.16b";
    case kXor: return "eor.16b";
    case kAddIntegers: return "add.4s";
    case kSubIntegers: return "sub.4s";
    case kMulIntegers: return "mul.4s";
    case kMaxIntegers: return "smax.4s";
    case kMinIntegers: return "smin.4s";
    case kEqualIntegers: return "cmeq.4s";
    case kGreaterIntegers: return "cmgt.4s";
    case kAddWords: return "add.8h";
    case kSubWords: return "sub.8h";
    case kMulWords: return "mul.8h";
    case kMaxBytes: return "umax.16b";
    default: std::unreachable();
  }
}

Form rounding_form(Rounding rounding) {
  switch (rounding) {
    case kToEven: return "frintn.4s";
    case kDown: return "frintm.4s";
    case kUp: return "frintp.4s";
  }
  std::unreachable();
}

bool is_constant(const Source& source, std::uint32_t bits) {
  const auto* value = std::get_if<float>(&source);
  return value != nullptr && std::bit_cast<std::uint32_t>(*value) == bits;
}

constexpr std::uint32_t kSign = 1U << 31U;

}  // namespace

Address Arm64Assembler::place_in_table(const Words& words) {
  const Int number = std::ranges::find(table_, words) - table_.begin();
  if (number == std::ssize(table_)) table_.push_back(words);
  return at(kTable, number * kVectorBytes);
}

void Arm64Assembler::set(Int to, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (bits == 0) return emit("movi.zero", {to});
  transfer(Way::kLoad, to, place_in_table({bits, bits, bits, bits}), kVectorBytes);
}

void Arm64Assembler::set(Vec to, float value) { set(reg(to), value); }

void Arm64Assembler::move(Int to, Int from) {
  if (to != from) emit("orr.16b", {to, from, from});
}

void Arm64Assembler::move(Vec to, Vec from) { move(reg(to), reg(from)); }

/// Sites are emitted in lockstep, so one load of a constant serves them all.
Int Arm64Assembler::constant(const Words& words) {
  if (std::exchange(constant_, words) == words) return kOperand;
  words == Words() ? set(kOperand, 0)
                   : transfer(Way::kLoad, kOperand, place_in_table(words), kVectorBytes);
  return kOperand;
}

Int Arm64Assembler::operand(const Source& source) {
  if (const auto* vec = std::get_if<Vec>(&source)) return reg(*vec);
  if (const auto* value = std::get_if<float>(&source)) {
    const auto bits = std::bit_cast<std::uint32_t>(*value);
    return constant({bits, bits, bits, bits});
  }
  constant_.reset();
  transfer(Way::kLoad, kOperand, std::get<Address>(source), kVectorBytes);
  return kOperand;
}

Int Arm64Assembler::partial_mask() {
  Words mask{};
  std::fill_n(mask.begin(), lanes_of(true), ~0U);
  return constant(mask);
}

void Arm64Assembler::fill_unused_lanes(Vec to, Vec from, float filler) {
  set(to, filler);
  emit("bit.16b", {reg(to), reg(from), partial_mask()});
}

void Arm64Assembler::repeat_lanes(Vec vector, Int period, Vec /*spare*/) {
  constexpr std::uint32_t kFirstLane = 0x03020100;
  constexpr std::uint32_t kToNextLane = 0x04040404;
  Words order{};
  for (Int lane = 0; lane < lanes(); ++lane)
    order[lane] = kFirstLane + static_cast<std::uint32_t>(lane % period) * kToNextLane;
  emit("tbl.16b", {reg(vector), reg(vector), constant(order)});
}

void Arm64Assembler::apply(Opcode opcode, Vec to, const Sources& sources) {
  using enum Opcode;
  const Int result = reg(to);
  const Int a = reg(sources.a);
  const Int immediate = sources.immediate;
  if (opcode == kAnd && is_constant(sources.b, ~kSign)) return emit("fabs.4s", {result, a});
  if (opcode == kXor && is_constant(sources.b, kSign)) return emit("fneg.4s", {result, a});
  switch (opcode) {
    case kSqrt: return emit("fsqrt.4s", {result, a});
    case kFma: return multiply_add(to, sources);
    case kRound: return emit(rounding_form(static_cast<Rounding>(immediate)), {result, a});
    case kRoundToFloat16: emit("fcvtn.4h", {result, a}); return emit("fcvtl.4s", {result, result});
    case kSelect:
      if (immediate != kFirstIsMask) emit("cmlt.4s", {kPassing, a});
      return choose(result, immediate == kFirstIsMask ? a : kPassing, operand(sources.b),
                    operand(sources.c));
    case kShiftLeft: return shift("shl.4s", result, a, immediate);
    case kShiftRight: return shift("ushr.4s", result, a, immediate);
    case kShiftRightSigned: return shift("sshr.4s", result, a, immediate);
    case kShiftWordsLeft: return shift("shl.8h", result, a, immediate);
    case kShiftWordsRight: return shift("ushr.8h", result, a, immediate);
    case kShiftWordsRightSigned: return shift("sshr.8h", result, a, immediate);
    case kIntegerToFloat: return emit("scvtf.4s", {result, a});
    case kLowWord: emit("xtn.4h", {result, a}); return emit("sxtl.4s", {result, result});
    case kFloatToInteger: return truncate(result, a);
    case kRoundToInteger: return emit("fcvtns.4s", {result, a});
    default: return apply_binary(opcode, result, a, operand(sources.b), immediate);
  }
}

void Arm64Assembler::apply_binary(Opcode opcode, Int to, Int a, Int b, Int immediate) {
  switch (opcode) {
    case Opcode::kMax:
    case Opcode::kMin:
      return take_extreme(opcode == Opcode::kMax, static_cast<Known>(immediate), to, a, b);
    case Opcode::kCompare: return compare(static_cast<Predicate>(immediate), to, a, b);
    case Opcode::kShiftIntegersRight:
      emit("neg.4s", {kPassing, b});
      return emit("sshl.4s", {to, a, kPassing});
    default: return emit(binary_form(opcode), {to, a, b});
  }
}

/// No shift to the right has a count of 0.
void Arm64Assembler::shift(Form form, Int to, Int from, Int bits) {
  bits == 0 ? move(to, from) : emit(form, {to, from}, bits);
}

/// NEON adds to the register of the result, so the addend goes there first.
void Arm64Assembler::multiply_add(Vec to, const Sources& sources) {
  const Int result = reg(to);
  const Int a = reg(sources.a);
  const Int b = operand(sources.b);
  const auto* addend = std::get_if<Vec>(&sources.c);
  const bool is_in_place = addend != nullptr && *addend == to;
  const Int sum = is_in_place || (result != a && result != b) ? result : kPassing;
  if (addend != nullptr) {
    move(sum, reg(*addend));
  } else if (const auto* value = std::get_if<float>(&sources.c)) {
    set(sum, *value);
  } else {
    transfer(Way::kLoad, sum, std::get<Address>(sources.c), kVectorBytes);
  }
  emit("fmla.4s", {sum, a, b});
  move(result, sum);
}

void Arm64Assembler::compare(Predicate predicate, Int to, Int a, Int b) {
  switch (predicate) {
    case kEqual:
    case kNotEqual: emit("fcmeq.4s", {to, a, b}); break;
    case kLess: emit("fcmgt.4s", {to, b, a}); break;
    case kLessEqual:
    case kNotLessEqual: emit("fcmge.4s", {to, b, a}); break;
    case kUnordered: {
      const Int either = a == b ? a : to;
      if (a != b) emit("fmax.4s", {either, a, b});
      emit("fcmeq.4s", {to, either, either});
    }
  }
  if (predicate == kUnordered || predicate == kNotEqual || predicate == kNotLessEqual)
    emit("not.16b", {to, to});
}

/// Of a NaN and a number, fmax gives the NaN and fmaxnm the number. The result must be `b`.
void Arm64Assembler::take_extreme(bool is_maximum, Known known, Int to, Int a, Int b) {
  if (known == kFirstIsNumber)
    return emit(is_maximum ? Form("fmax.4s") : Form("fmin.4s"), {to, a, b});
  if (known == kSecondIsNumber)
    return emit(is_maximum ? Form("fmaxnm.4s") : Form("fminnm.4s"), {to, a, b});
  emit("fcmgt.4s", {kPassing, is_maximum ? a : b, is_maximum ? b : a});
  choose(to, kPassing, a, b);
}

/// Each of the three instructions overwrites another of the operands.
void Arm64Assembler::choose(Int to, Int mask, Int if_set, Int otherwise) {
  if (to == otherwise) return emit("bit.16b", {to, if_set, mask});
  if (to == if_set) return emit("bif.16b", {to, otherwise, mask});
  move(to, mask);
  emit("bsl.16b", {to, if_set, otherwise});
}

/// The instruction saturates, and makes 0 of a NaN.
void Arm64Assembler::truncate(Int to, Int from) {
  constexpr float kBeyondInt32 = 0x1p31F;
  emit("fcmgt.4s", {kPassing, operand(kBeyondInt32), from});
  emit("fcvtzs.4s", {to, from});
  choose(to, kPassing, to, operand(std::bit_cast<float>(kSign)));
}

void Arm64Assembler::fold(Opcode opcode, Vec total, Vec value, Vec /*spare*/) {
  emit(binary_form(opcode), {reg(total), reg(total), reg(value)});
}

void Arm64Assembler::fold_lanes(Opcode opcode, Vec total, Int used, Vec spare) {
  const Int own = reg(total);
  for (const Int distance : {2, 1}) {
    if (distance >= used) continue;
    distance == 2 ? emit("ext.half", {reg(spare), own, own}) : emit("rev64.4s", {reg(spare), own});
    fold(opcode, total, spare, spare);
  }
}

}  // namespace tfc::jit::arm64
