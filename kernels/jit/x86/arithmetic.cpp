// The opcodes and the folds.

#include <bit>
#include <utility>

#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit::x86 {
namespace {

std::uint8_t immediate_for(Predicate predicate) {
  switch (predicate) {
    case kEqual: return 0;
    case kLess: return 1;
    case kLessEqual: return 2;
    case kUnordered: return 3;
    case kNotEqual: return 4;
    case kNotLessEqual: return 6;
  }
  std::unreachable();
}

/// Bit 3 keeps an inexact result from raising its flag.
std::uint8_t immediate_for(Rounding rounding) {
  switch (rounding) {
    case kToEven: return 8;
    case kDown: return 9;
    case kUp: return 10;
  }
  std::unreachable();
}

/// Into a vector with AVX2, and into a mask register with AVX-512.
template <class Mask>
void emit_comparison(Xbyak::CodeGenerator& x, Opcode opcode, const Mask& to, const Ymm& a,
                     const Xbyak::Operand& b, Int predicate) {
  if (opcode == Opcode::kEqualIntegers) return x.vpcmpeqd(to, a, b);
  if (opcode == Opcode::kGreaterIntegers) return x.vpcmpgtd(to, a, b);
  x.vcmpps(to, a, b, immediate_for(static_cast<Predicate>(predicate)));
}

}  // namespace

void X86Assembler::set(Vec to, float value) {
  if (std::bit_cast<std::uint32_t>(value) != 0)
    return x_.vbroadcastss(reg(to), ptr[place_of_constant(value)]);
  const Xmm low(reg(to).getIdx());
  x_.vxorps(low, low, low);
}

void X86Assembler::move(Vec to, Vec from) { x_.vmovaps(reg(to), reg(from)); }

void X86Assembler::fill_unused_lanes(Vec to, Vec from, float filler) {
  if (is_avx512()) {
    set(to, filler);
    x_.vmovaps(reg(to) | k1, reg(from));
  } else {
    const auto unused = static_cast<std::uint8_t>(0xFFU << lanes_of(true));
    x_.vblendps(reg(to), reg(from), constant(filler), unused);
  }
}

void X86Assembler::repeat_lanes(Vec vector, Int period, Vec spare) {
  Vector<std::uint32_t> order;
  for (Int lane = 0; lane < lanes(); ++lane) order.push_back(lane % period);
  x_.vmovups(reg(spare), ptr[place_in_table(order)]);
  x_.vpermd(reg(vector), reg(spare), reg(vector));
}

template <class Emit>
void X86Assembler::with_operand(const Source& source, const Emit& emit) {
  if (const auto* value = std::get_if<float>(&source)) return emit(constant(*value));
  if (const auto* address = std::get_if<Address>(&source)) return emit(ptr[place(*address)]);
  emit(reg(std::get<Vec>(source)));
}

void X86Assembler::apply(Opcode opcode, Vec to, const Sources& sources) {
  using enum Opcode;
  const Ymm result = reg(to);
  const Ymm a = reg(sources.a);
  const auto bits = static_cast<std::uint8_t>(sources.immediate);
  switch (opcode) {
    case kSqrt: return x_.vsqrtps(result, a);
    case kFma: return multiply_add(to, sources);
    case kRound: {
      const std::uint8_t mode = immediate_for(static_cast<Rounding>(sources.immediate));
      return is_avx512() ? x_.vrndscaleps(result, a, mode) : x_.vroundps(result, a, mode);
    }
    case kRoundToFloat16:
      x_.vcvtps2ph(narrow(to, DType::F16), a, kToNearestEven);
      return x_.vcvtph2ps(result, narrow(to, DType::F16));
    case kRoundToBfloat16:
      x_.vcvtneps2bf16(narrow(to, DType::BF16), a, Xbyak::EvexEncoding);
      x_.vpmovzxwd(result, narrow(to, DType::BF16));
      return x_.vpslld(result, result, 16);
    case kFraction: return x_.vreduceps(result, a, immediate_for(kToEven));
    case kSelect: {
      const Ymm if_set = reg(std::get<Vec>(sources.b));
      const Ymm otherwise = reg(std::get<Vec>(sources.c));
      if (!is_avx512()) return x_.vblendvps(result, otherwise, if_set, a);
      x_.vpmovd2m(k2, a);
      return x_.vblendmps(result | k2, otherwise, if_set);
    }
    case kShiftLeft: return x_.vpslld(result, a, bits);
    case kShiftRight: return x_.vpsrld(result, a, bits);
    case kShiftRightSigned: return x_.vpsrad(result, a, bits);
    case kShiftWordsLeft: return x_.vpsllw(result, a, bits);
    case kShiftWordsRight: return x_.vpsrlw(result, a, bits);
    case kShiftWordsRightSigned: return x_.vpsraw(result, a, bits);
    case kIntegerToFloat: return x_.vcvtdq2ps(result, a);
    case kFloatToInteger: return x_.vcvttps2dq(result, a);
    case kRoundToInteger: return x_.vcvtps2dq(result, a);
    default:
      return with_operand(sources.b, [&](const Xbyak::Operand& b) {
        apply_binary(opcode, result, a, b, sources.immediate);
      });
  }
}

void X86Assembler::apply_binary(Opcode opcode, const Ymm& to, const Ymm& a, const Xbyak::Operand& b,
                                Int immediate) {
  using enum Opcode;
  switch (opcode) {
    case kAdd: return x_.vaddps(to, a, b);
    case kSub: return x_.vsubps(to, a, b);
    case kMul: return x_.vmulps(to, a, b);
    case kDiv: return x_.vdivps(to, a, b);
    case kMax: return x_.vmaxps(to, a, b);
    case kMin: return x_.vminps(to, a, b);
    case kScale: return x_.vscalefps(to, a, b);
    case kAnd: return x_.vandps(to, a, b);
    case kOr: return x_.vorps(to, a, b);
    case kXor: return x_.vxorps(to, a, b);
    case kAddIntegers: return x_.vpaddd(to, a, b);
    case kSubIntegers: return x_.vpsubd(to, a, b);
    case kMulIntegers: return x_.vpmulld(to, a, b);
    case kShiftIntegersRight: return x_.vpsravd(to, a, b);
    case kMaxIntegers: return x_.vpmaxsd(to, a, b);
    case kMinIntegers: return x_.vpminsd(to, a, b);
    case kAddWords: return x_.vpaddw(to, a, b);
    case kSubWords: return x_.vpsubw(to, a, b);
    case kMulWords: return x_.vpmullw(to, a, b);
    case kMaxBytes: return x_.vpmaxub(to, a, b);
    default:
      if (!is_avx512()) return emit_comparison(x_, opcode, to, a, b, immediate);
      emit_comparison(x_, opcode, k2, a, b, immediate);
      return x_.vpmovm2d(to, k2);
  }
}

/// x86 overwrites one of the three operands, and only the last may be in memory.
void X86Assembler::multiply_add(Vec to, const Sources& sources) {
  const auto is_result = [&](const Source& source) {
    return std::holds_alternative<Vec>(source) && std::get<Vec>(source) == to;
  };
  const Ymm result = reg(to);
  if (is_result(sources.c)) {
    return with_operand(
        sources.b, [&](const Xbyak::Operand& b) { x_.vfmadd231ps(result, reg(sources.a), b); });
  }
  if (sources.a != to && !is_result(sources.b)) move(to, sources.a);
  if (!std::holds_alternative<Vec>(sources.b)) {
    const Ymm c = reg(std::get<Vec>(sources.c));
    return with_operand(sources.b, [&](const Xbyak::Operand& b) { x_.vfmadd132ps(result, c, b); });
  }
  const Ymm factor = reg(is_result(sources.b) ? sources.a : std::get<Vec>(sources.b));
  with_operand(sources.c, [&](const Xbyak::Operand& c) { x_.vfmadd213ps(result, factor, c); });
}

void X86Assembler::fold(Opcode opcode, Vec total, Vec value, Vec spare) {
  const Ymm so_far = reg(total);
  const Ymm next = reg(value);
  switch (opcode) {
    case Opcode::kFoldSum: return x_.vaddps(so_far, so_far, next);
    case Opcode::kFoldProduct: return x_.vmulps(so_far, so_far, next);
    case Opcode::kFoldMax: return x_.vmaxps(so_far, so_far, next);
    // With the total second, its NaN stays.
    case Opcode::kFoldGreatest: x_.vmaxps(so_far, next, so_far); break;
    default: x_.vminps(so_far, next, so_far); break;
  }
  if (is_avx512()) {
    x_.vcmpps(k2, next, next, immediate_for(kUnordered));
    x_.vmovaps(so_far | k2, next);
  } else {
    x_.vcmpps(reg(spare), next, next, immediate_for(kUnordered));
    x_.vorps(so_far, so_far, reg(spare));
  }
}

void X86Assembler::fold_lanes(Opcode opcode, Vec total, Int used, Vec spare) {
  constexpr std::uint8_t kSwapHalves = 0x4E;
  constexpr std::uint8_t kSwapNeighbours = 0xB1;
  const Ymm own = reg(total);
  const Ymm swapped = reg(spare);
  for (Int distance = lanes() / 2; distance > 0; distance /= 2) {
    if (distance >= used) continue;
    if (distance < 4) {
      x_.vpermilps(swapped, own, distance == 2 ? kSwapHalves : kSwapNeighbours);
    } else if (is_avx512()) {
      x_.vshuff32x4(swapped, own, own, distance == 8 ? kSwapHalves : kSwapNeighbours);
    } else {
      x_.vperm2f128(swapped, own, own, 1);
    }
    fold(opcode, total, spare, spare);
  }
}

}  // namespace tfc::jit::x86
