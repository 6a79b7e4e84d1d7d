#include "kernels/jit/generate/emitter.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/portable/functions.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

using Xbyak::Ymm;

/// Sites that are emitted in lockstep, so that the CPU sees independent work side by side.
constexpr Int kMaxInterleaved = 6;

/// On the four operands of kPatch.
void patch_lanes(float* vectors, Int lanes, Int function) {
  for (Int lane = 0; lane < lanes; ++lane) {
    if (!std::signbit(vectors[lane])) continue;
    const float* x = vectors + 2 * lanes + lane;
    portable::apply<float>({.function = static_cast<Function>(function)}, {x, x + lanes, x}, 1,
                           vectors + lanes + lane);
  }
}

class InstructionEmitter {
 public:
  InstructionEmitter(Assembler& a, const Instruction& instruction, const Ymm& to, Vector<Ymm> in)
      : a_(&a), instruction_(&instruction), to_(to), in_(std::move(in)) {}

  void emit(const Site& site, std::span<const Access> accesses) const {
    using enum Opcode;
    Assembler& a = *a_;
    const auto immediate = static_cast<std::uint8_t>(instruction_->immediate);
    if (is_fold(instruction_->opcode)) return fold(a.vector(immediate), site.partial);
    switch (instruction_->opcode) {
      case kGiven:
      case kPinned: return;
      case kLoad: return load(site, accesses[immediate]);
      case kStore: return store(site, accesses[immediate]);
      case kConstant: return a.set(to_, instruction_->constant);
      case kFraction: return a.vreduceps(to_, in_[0], immediate);
      case kSqrt: return a.vsqrtps(to_, in_[0]);
      case kRound:
        return a.is_avx512() ? a.vrndscaleps(to_, in_[0], immediate)
                             : a.vroundps(to_, in_[0], immediate);
      case kShiftLeft: return a.vpslld(to_, in_[0], immediate);
      case kShiftRight: return a.vpsrld(to_, in_[0], immediate);
      case kShiftRightSigned: return a.vpsrad(to_, in_[0], immediate);
      case kIntegerToFloat: return a.vcvtdq2ps(to_, in_[0]);
      case kFloatToInteger: return a.vcvttps2dq(to_, in_[0]);
      case kRoundToInteger: return a.vcvtps2dq(to_, in_[0]);
      case kRoundToFloat16: return a.round_to_float16(to_, in_[0]);
      case kPatch: return patch();
      case kFma: return multiply_add();
      case kSelect:
        if (!a.is_avx512()) return a.vblendvps(to_, in_[2], in_[1], in_[0]);
        a.vpmovd2m(a.k2, in_[0]);
        return a.vblendmps(to_ | a.k2, in_[2], in_[1]);
      default: return is_constant(1) ? binary(a.constant(instruction_->constant)) : binary(in_[1]);
    }
  }

 private:
  bool is_constant(Int operand) const { return instruction_->operands[operand] < 0; }
  bool is_result(Int operand) const {
    return !is_constant(operand) && in_[operand].getIdx() == to_.getIdx();
  }

  Xbyak::RegExp address_of(const Site& site, const Access& access) const {
    return Assembler::at(a_->rax, site.offset(access), access.element_bytes());
  }

  void load(const Site& site, const Access& access) const {
    if (access.broadcast) return a_->broadcast(to_, address_of(site, access), access.dtype);
    a_->load(to_, address_of(site, access), site.partial, access.dtype);
  }

  void store(const Site& site, const Access& access) const {
    const Int count = access.broadcast ? 1 : a_->lanes_of(site.partial);
    a_->store(address_of(site, access), in_[0], count, to_, access.dtype);
  }

  void fold(const Ymm& total, bool partial) const {
    if (partial) a_->keep_partial(to_, in_[0], identity_of(instruction_->opcode));
    emit_fold(*a_, instruction_->opcode, total, partial ? to_ : in_[0], to_);
  }

  void binary(const Xbyak::Operand& second) const {
    using enum Opcode;
    Assembler& a = *a_;
    switch (instruction_->opcode) {
      case kAdd: return a.vaddps(to_, in_[0], second);
      case kSub: return a.vsubps(to_, in_[0], second);
      case kMul: return a.vmulps(to_, in_[0], second);
      case kDiv: return a.vdivps(to_, in_[0], second);
      case kMax: return a.vmaxps(to_, in_[0], second);
      case kMin: return a.vminps(to_, in_[0], second);
      case kAnd: return a.vandps(to_, in_[0], second);
      case kOr: return a.vorps(to_, in_[0], second);
      case kScale: return a.vscalefps(to_, in_[0], second);
      case kXor: return a.vxorps(to_, in_[0], second);
      case kAddIntegers: return a.vpaddd(to_, in_[0], second);
      case kSubIntegers: return a.vpsubd(to_, in_[0], second);
      case kMulIntegers: return a.vpmulld(to_, in_[0], second);
      case kMaxIntegers: return a.vpmaxsd(to_, in_[0], second);
      case kMinIntegers: return a.vpminsd(to_, in_[0], second);
      default:
        if (!a.is_avx512()) return compare(to_, second);
        compare(a.k2, second);
        return a.vpmovm2d(to_, a.k2);
    }
  }

  template <class Mask>
  void compare(const Mask& mask, const Xbyak::Operand& second) const {
    if (instruction_->opcode == Opcode::kEqualIntegers) return a_->vpcmpeqd(mask, in_[0], second);
    if (instruction_->opcode == Opcode::kGreaterIntegers) return a_->vpcmpgtd(mask, in_[0], second);
    a_->vcmpps(mask, in_[0], second, static_cast<std::uint8_t>(instruction_->immediate));
  }

  void patch() const {
    Assembler& a = *a_;
    const auto on_stack = [&](Int index) { return a.ptr[Assembler::at(a.rsp, index * a.lanes())]; };
    Xbyak::Label is_right;
    Xbyak::Label done;
    if (a.is_avx512()) {
      a.vpmovd2m(a.k2, in_[0]);
      a.kortestw(a.k2, a.k2);
    } else {
      a.vtestps(in_[0], in_[0]);
    }
    a.jz(is_right);
    a.advance(a.rsp, -std::ssize(in_) * a.lanes());
    for (Int i = 0; i < std::ssize(in_); ++i) a.vmovups(on_stack(i), in_[i]);
    a.call_helper(patch_lanes, instruction_->immediate);
    a.vmovups(to_, on_stack(1));
    a.advance(a.rsp, std::ssize(in_) * a.lanes());
    a.jmp(done);
    a.L(is_right);
    a.vmovaps(to_, in_[1]);
    a.L(done);
  }

  /// x86 overwrites one of the three operands, and only the last may be in memory.
  void multiply_add() const {
    Assembler& a = *a_;
    if (is_result(2)) {
      return is_constant(1) ? a.vfmadd231ps(to_, in_[0], a.constant(instruction_->constant))
                            : a.vfmadd231ps(to_, in_[0], in_[1]);
    }
    if (!is_result(0) && !is_result(1)) a.vmovaps(to_, in_[0]);
    if (is_constant(1)) return a.vfmadd132ps(to_, in_[2], a.constant(instruction_->constant));
    const Ymm& factor = is_result(1) ? in_[0] : in_[1];
    return is_constant(2) ? a.vfmadd213ps(to_, factor, a.constant(instruction_->constant))
                          : a.vfmadd213ps(to_, factor, in_[2]);
  }

  Assembler* a_;
  const Instruction* instruction_;
  Ymm to_;
  Vector<Ymm> in_;
};

/// Sets the flag that is operand number `flag` unless all `values` are finite. Zero times a finite
/// number stays zero, so one test serves them all.
void flag_unless_finite(Assembler& a, std::span<const Ymm> values, bool partial, Int flag,
                        const Ymm& spare) {
  if (values.empty()) return;
  a.zero(spare);
  for (const Ymm& value : values) a.vfmadd231ps(spare, value, spare);
  Xbyak::Label is_finite;
  a.test_for_zeros(spare, partial);
  a.jz(is_finite, Assembler::T_SHORT);
  a.mov(a.rax, a.argument(flag * sizeof(void*)));
  a.mov(a.dword[a.rax], 1);
  a.L(is_finite);
}

/// Whether the instruction gives all `sites` the same constant, or loads the same memory for them.
bool is_shared(const Instruction& instruction, std::span<const Access> accesses,
               std::span<const Site> sites) {
  if (instruction.opcode != Opcode::kLoad) return instruction.opcode == Opcode::kConstant;
  const Access& access = accesses[instruction.immediate];
  return std::ranges::all_of(sites, [&](const Site& site) {
    return site.offset(access) == sites[0].offset(access) && site.partial == sites[0].partial;
  });
}

/// Only the last site makes a shared value. It is also the last to read it, and so may overwrite
/// it.
void emit_group(Assembler& a, const Program& program, std::span<const Access> accesses,
                std::span<const Site> sites, const Ints& free) {
  const Vector<Instruction>& instructions = program.instructions();
  const Ints slots = program.slots();
  const Int own = sites[0].given >= 0 ? 1 : 0;
  const Int borrowed = program.slot_count() - own;
  const Int last_site = std::ssize(sites) - 1;
  const auto first_site_of = [&](Int value) {
    return is_shared(instructions[value], accesses, sites) ? last_site : 0;
  };
  const auto register_of = [&](Int site, Int value) {
    if (value < 0) return a.vector(0);
    if (slots[value] < 0) return a.vector(instructions[value].immediate);
    site = std::max(site, first_site_of(value));
    return a.vector(slots[value] < own ? sites[site].given
                                       : free[site * borrowed + slots[value] - own]);
  };
  for (Int i = 0; i < std::ssize(instructions); ++i) {
    const Instruction& instruction = instructions[i];
    if (instruction.opcode == Opcode::kFlagUnlessFinite) {
      for (const bool partial : {false, true}) {
        Vector<Ymm> values;
        for (Int site = 0; site <= last_site; ++site) {
          if (sites[site].partial == partial)
            values.push_back(register_of(site, instruction.operands[0]));
        }
        flag_unless_finite(a, values, partial, instruction.immediate, register_of(0, i));
      }
      continue;
    }
    if (instruction.opcode == Opcode::kLoad || instruction.opcode == Opcode::kStore) {
      a.mov(a.rax, a.argument(instruction.immediate * sizeof(void*)));
    }
    for (Int site = first_site_of(i); site <= last_site; ++site) {
      Vector<Ymm> operands;
      for (const Int operand : instruction.operands) operands.push_back(register_of(site, operand));
      InstructionEmitter(a, instruction, register_of(site, i), std::move(operands))
          .emit(sites[site], accesses);
    }
  }
}

}  // namespace

void emit_fold(Assembler& a, Opcode fold, const Ymm& total, const Ymm& value, const Ymm& spare) {
  constexpr std::uint8_t kUnordered = 3;
  switch (fold) {
    case Opcode::kFoldSum: return a.vaddps(total, total, value);
    case Opcode::kFoldProduct: return a.vmulps(total, total, value);
    case Opcode::kFoldMax: return a.vmaxps(total, total, value);
    // With the total second, its NaN stays.
    case Opcode::kFoldGreatest: a.vmaxps(total, value, total); break;
    default: a.vminps(total, value, total); break;
  }
  if (a.is_avx512()) {
    a.vcmpps(a.k2, value, value, kUnordered);
    a.vmovaps(total | a.k2, value);
  } else {
    a.vcmpps(spare, value, value, kUnordered);
    a.vorps(total, total, spare);
  }
}

void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free) {
  while (!sites.empty()) {
    const Int borrowed = program.slot_count() - (sites[0].given >= 0 ? 1 : 0);
    Int count = std::min({kMaxInterleaved, std::ssize(free) / borrowed, std::ssize(sites)});
    // Sites of one vector share their biases, which is worth a somewhat smaller group.
    Int alike = 1;
    while (alike < count && sites[alike].vector == sites[0].vector) ++alike;
    if (alike >= count - 2 && alike >= 4) count = alike;
    emit_group(a, program, accesses, sites.first(count), free);
    for (const Site& done : sites.first(count)) {
      if (done.given >= 0) free.push_back(done.given);
    }
    sites = sites.subspan(count);
  }
}

void prefetch_operands(Assembler& a, std::span<const Access> accesses,
                       std::span<const Site> sites) {
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    if (!a.target().is_beyond_l2(accesses[i].tensor_bytes)) continue;
    a.mov(a.rax, a.argument(i * sizeof(void*)));
    Ints lines;
    for (const Site& site : sites)
      lines.push_back(site.offset(accesses[i]) * accesses[i].element_bytes() / kAlignment);
    std::ranges::sort(lines);
    lines.erase(std::ranges::unique(lines).begin(), lines.end());
    for (const Int line : lines) a.prefetcht0(a.ptr[Assembler::at(a.rax, line, kAlignment)]);
  }
}

void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step) {
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    a.advance(a.argument(i * sizeof(void*)), step.offset(accesses[i]), accesses[i].element_bytes());
  }
}

Ints register_range(Int first, Int end) {
  Ints numbers = iota(end);
  numbers.erase(numbers.begin(), numbers.begin() + first);
  return numbers;
}

}  // namespace tfc::jit
