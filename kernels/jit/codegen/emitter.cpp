#include "kernels/jit/codegen/emitter.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

using Xbyak::Ymm;

/// Sites that are emitted in lockstep, so that the CPU sees independent work side by side.
constexpr Int kMaxInterleaved = 6;

class InstructionEmitter {
 public:
  InstructionEmitter(Assembler& a, const Instruction& instruction, const Ymm& to,
                     std::vector<Ymm> in)
      : a_(&a), instruction_(&instruction), to_(to), in_(std::move(in)) {}

  void emit(const Site& site, std::span<const Access> accesses) const {
    using enum Opcode;
    Assembler& a = *a_;
    const auto immediate = static_cast<std::uint8_t>(instruction_->immediate);
    const auto address = [&] { return Assembler::at(a.rax, site.offset(accesses[immediate])); };
    switch (instruction_->opcode) {
      case kGiven:
      case kPinned: return;
      case kLoad:
        if (accesses[immediate].broadcast) return a.vbroadcastss(to_, a.ptr[address()]);
        return a.load(to_, address(), site.partial);
      case kStore: return a.store(address(), in_[0], site.partial, to_);
      case kFoldSum:
      case kFoldMax: return fold(a.vector(immediate), site.partial);
      case kConstant: return a.set(to_, instruction_->constant);
      case kFraction: return a.vreduceps(to_, in_[0], immediate);
      case kSqrt: return a.vsqrtps(to_, in_[0]);
      case kRound:
        return a.is_avx512() ? a.vrndscaleps(to_, in_[0], immediate)
                             : a.vroundps(to_, in_[0], immediate);
      case kShiftToExponent: return a.vpslld(to_, in_[0], std::numeric_limits<float>::digits - 1);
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

  void fold(const Ymm& total, bool partial) const {
    const bool sums = instruction_->opcode == Opcode::kFoldSum;
    if (partial) a_->keep_partial(to_, in_[0], sums ? 0 : -std::numeric_limits<float>::infinity());
    const Ymm& value = partial ? to_ : in_[0];
    return sums ? a_->vaddps(total, total, value) : a_->vmaxps(total, total, value);
  }

  void binary(const Xbyak::Operand& second) const {
    using enum Opcode;
    Assembler& a = *a_;
    const auto predicate = static_cast<std::uint8_t>(instruction_->immediate);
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
      default:
        if (!a.is_avx512()) return a.vcmpps(to_, in_[0], second, predicate);
        a.vcmpps(a.k2, in_[0], second, predicate);
        return a.vpmovm2d(to_, a.k2);
    }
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
  std::vector<Ymm> in_;
};

void emit_group(Assembler& a, const Program& program, std::span<const Access> accesses,
                std::span<const Site> sites, const Ints& free) {
  const std::vector<Instruction>& instructions = program.instructions();
  const Ints slots = program.slots();
  const Int own = sites[0].given >= 0 ? 1 : 0;
  const Int borrowed = program.slot_count() - own;
  const auto register_of = [&](Int site, Int value) {
    if (value < 0) return a.vector(0);
    if (slots[value] < 0) return a.vector(instructions[value].immediate);
    return a.vector(slots[value] < own ? sites[site].given
                                       : free[site * borrowed + slots[value] - own]);
  };
  for (Int i = 0; i < std::ssize(instructions); ++i) {
    const Instruction& instruction = instructions[i];
    if (instruction.opcode == Opcode::kLoad || instruction.opcode == Opcode::kStore) {
      a.mov(a.rax, a.argument(instruction.immediate * sizeof(float*)));
    }
    for (Int site = 0; site < std::ssize(sites); ++site) {
      std::vector<Ymm> operands;
      for (const Int operand : instruction.operands) operands.push_back(register_of(site, operand));
      InstructionEmitter(a, instruction, register_of(site, i), std::move(operands))
          .emit(sites[site], accesses);
    }
  }
}

}  // namespace

void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free) {
  while (!sites.empty()) {
    const Int borrowed = program.slot_count() - (sites[0].given >= 0 ? 1 : 0);
    const Int count = std::min({kMaxInterleaved, std::ssize(free) / borrowed, std::ssize(sites)});
    emit_group(a, program, accesses, sites.first(count), free);
    for (const Site& done : sites.first(count)) {
      if (done.given >= 0) free.push_back(done.given);
    }
    sites = sites.subspan(count);
  }
}

void prefetch_operands(Assembler& a, std::span<const Access> accesses,
                       std::span<const Site> sites) {
  constexpr Int kLineFloats = kAlignment / kFloatBytes;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    if (!a.target().is_beyond_l2(accesses[i].tensor_bytes)) continue;
    a.mov(a.rax, a.argument(i * sizeof(float*)));
    std::set<Int> lines;
    for (const Site& site : sites) lines.insert(site.offset(accesses[i]) / kLineFloats);
    for (const Int line : lines) a.prefetcht0(a.ptr[Assembler::at(a.rax, line * kLineFloats)]);
  }
}

void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step) {
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    a.advance(a.argument(i * sizeof(float*)), step.offset(accesses[i]));
  }
}

Ints register_range(Int first, Int end) {
  Ints numbers = iota(end);
  numbers.erase(numbers.begin(), numbers.begin() + first);
  return numbers;
}

}  // namespace tfc::jit
