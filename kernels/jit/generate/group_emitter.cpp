#include "kernels/jit/generate/group_emitter.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/portable/functions.hpp"

namespace tfc::jit {
namespace {

/// The helper behind kFallBack, which is given its four operands.
void fall_back(float* vectors, Int lanes, Int function) {
  for (Int lane = 0; lane < lanes; ++lane) {
    if (!std::signbit(vectors[lane])) continue;
    const float* x = vectors + 2 * lanes + lane;
    portable::apply<float>({.function = static_cast<Function>(function)}, {x, x + lanes, x}, 1,
                           vectors + lanes + lane);
  }
}

/// Emits one instruction for one site. `in` has a register for each operand that is no constant. A
/// load or a store finds its operand's pointer in kTemporary.
void emit_instruction(Assembler& a, const Instruction& instruction, Vec to, std::span<const Vec> in,
                      const Site& site, std::span<const Access> accesses) {
  const Opcode opcode = instruction.opcode;
  if (is_fold(opcode)) {
    if (site.partial) a.fill_unused_lanes(to, in[0], identity_of(opcode));
    return a.fold(opcode, site.total.value_or(Vec(instruction.immediate)),
                  site.partial ? to : in[0], to);
  }
  const auto source = [&](std::size_t operand) -> Source {
    if (operand >= in.size()) return {};
    return instruction.operands[operand] < 0 ? Source(instruction.constant) : Source(in[operand]);
  };
  switch (opcode) {
    case Opcode::kGiven:
    case Opcode::kPinned: return;
    case Opcode::kConstant: return a.set(to, instruction.constant);
    case Opcode::kLoad: {
      const Access& access = accesses[instruction.immediate];
      const Address from = at(kTemporary, site.bytes_into(access));
      return access.broadcast ? a.broadcast(to, from, access.dtype)
                              : a.load(to, from, a.lanes_of(site.partial), access.dtype);
    }
    case Opcode::kStore:
    case Opcode::kStoreAsBfloat16:
    case Opcode::kStoreLowWords: {
      const Access& access = accesses[instruction.immediate];
      const Int count = access.broadcast ? 1 : a.lanes_of(site.partial);
      const Address place = at(kTemporary, site.bytes_into(access));
      if (opcode == Opcode::kStoreAsBfloat16) return a.store_as_bfloat16(place, in[0], count, to);
      if (opcode == Opcode::kStore) return a.store(place, in[0], count, access.dtype, to);
      return a.store_low_words({&place, 1}, in.first(1), count, access.dtype);
    }
    case Opcode::kFallBack: return a.call_helper(to, in, fall_back, instruction.immediate);
    default: return a.apply(opcode, to, {in[0], source(1), source(2), instruction.immediate});
  }
}

/// Sets the flag that is operand number `flag` unless all `values` are finite. Zero times a finite
/// number stays zero, so one test serves them all.
void flag_unless_finite(Assembler& a, std::span<const Vec> values, bool partial, Int flag,
                        Vec spare) {
  if (values.empty()) return;
  a.set(spare, 0);
  for (const Vec value : values) a.apply(Opcode::kFma, spare, {value, spare, spare});
  a.flag_if_any(pointer_to_operand(flag), spare, a.lanes_of(partial));
}

class GroupEmitter {
 public:
  GroupEmitter(Assembler& a, const Program& program, std::span<const Access> accesses,
               Interval part, std::span<SiteState> sites, Ints& free)
      : a_(&a),
        instructions_(program.instructions()),
        accesses_(accesses),
        part_(part),
        sites_(sites),
        lockstep_(program, accesses, part, sites),
        free_(&free),
        overwrites_addend_(traits_of(a.target().isa).overwrites_addend),
        registers_(sites.size() * instructions_.size()) {}

  void emit() {
    for (Int i = part_.begin; i < part_.end; ++i) {
      const Instruction& instruction = instructions_[i];
      if (instruction.opcode == Opcode::kLoad || is_store(instruction.opcode))
        a_->load_ptr(kTemporary, pointer_to_operand(instruction.immediate));
      if (instruction.opcode == Opcode::kFlagUnlessFinite) {
        emit_flag(i);
      } else if (stores_bytes(*a_, instruction, accesses_)) {
        for (Int site = 0; site < count();) site += emit_pack(i, site);
      } else {
        for (Int site = 0; site < count(); ++site) emit_for_site(i, site);
      }
    }
    for (Int site = 0; site < count(); ++site)
      sites_[site].value = register_of(site, part_.end - 1);
  }

 private:
  Int count() const { return std::ssize(sites_); }
  Int& register_of(Int site, Int value) { return registers_[value * count() + site]; }
  Vec first_operand(Int site, Int instruction) {
    return operand(site, instructions_[instruction].operands[0]);
  }

  Vec operand(Int site, Int value) {
    if (value < 0) return Vec(0);
    const Instruction& maker = instructions_[value];
    return Vec(maker.opcode == Opcode::kPinned ? maker.immediate : register_of(site, value));
  }

  /// The one that has been free for longest.
  Int take_register() {
    const Int number = free_->front();
    free_->erase(free_->begin());
    return number;
  }

  /// Frees the operands that have been read for the last time, except for the register `kept`.
  void free_operands(Int site, Int instruction, Int kept = -1) {
    for (const Int value : instructions_[instruction].operands) {
      if (value < 0 || !lockstep_.is_last_use(site, instruction, value)) continue;
      const Int number = register_of(site, value);
      if (number != kept && !std::ranges::contains(*free_, number)) free_->push_back(number);
    }
  }

  /// That of an operand which dies here, if any, since that spares a multiply-add a move.
  Int register_for_result(Int site, Int instruction) {
    const Instruction& made = instructions_[instruction];
    std::span<const Int> reusable = made.operands;
    if (is_sink(made.opcode)) reusable = {};
    if (made.opcode == Opcode::kFma && overwrites_addend_) reusable = reusable.last(1);
    for (const Int value : reusable) {
      if (value >= 0 && lockstep_.is_last_use(site, instruction, value))
        return register_of(site, value);
    }
    return take_register();
  }

  void emit_for_site(Int i, Int site) {
    const Instruction& instruction = instructions_[i];
    if (instruction.opcode == Opcode::kPinned) return;
    Int& result = register_of(site, i);
    if (instruction.opcode == Opcode::kGiven || (i == part_.begin && i > 0)) {
      result = sites_[site].value;
    } else if (lockstep_.shares(site, i)) {
      result = register_of(site - 1, i);
    } else {
      operands_.clear();
      for (const Int value : instruction.operands) operands_.push_back(operand(site, value));
      result = register_for_result(site, i);
      emit_instruction(*a_, instruction, Vec(result), operands_, sites_[site].site, accesses_);
      free_operands(site, i, result);
    }
    if (!lockstep_.is_read(i) && !lockstep_.shares(site + 1, i)) free_->push_back(result);
  }

  void emit_flag(Int i) {
    for (const bool partial : {false, true}) {
      Vector<Vec> values;
      for (Int site = 0; site < count(); ++site) {
        if (sites_[site].site.partial == partial) values.push_back(first_operand(site, i));
      }
      flag_unless_finite(*a_, values, partial, instructions_[i].immediate, Vec(free_->front()));
    }
    for (Int site = 0; site < count(); ++site) free_operands(site, i);
  }

  /// Stores the whole vectors from `first` on that make a pack, or else that site alone. Returns
  /// how many it has stored.
  Int emit_pack(Int i, Int first) {
    const Access& access = accesses_[instructions_[i].immediate];
    Vector<Address> places;
    Vector<Vec> values;
    for (Int site = first;
         site < std::min(count(), first + kVectorsPerPack) && !sites_[site].site.partial; ++site) {
      places.push_back(at(kTemporary, sites_[site].site.bytes_into(access)));
      values.push_back(first_operand(site, i));
    }
    if (values.size() < 2) {
      emit_for_site(i, first);
      return 1;
    }
    if (instructions_[i].opcode == Opcode::kStoreLowWords) {
      a_->store_low_words(places, values, a_->lanes(), access.dtype);
    } else {
      a_->store_bytes(places, values, access.dtype, {Vec((*free_)[0]), Vec((*free_)[1])});
    }
    for (Int site = first; site < first + std::ssize(values); ++site) free_operands(site, i);
    return std::ssize(values);
  }

  Assembler* a_;
  std::span<const Instruction> instructions_;
  std::span<const Access> accesses_;
  Interval part_;
  std::span<SiteState> sites_;
  Lockstep lockstep_;
  Ints* free_;
  bool overwrites_addend_;
  /// By value, and then by site.
  Ints registers_;
  Vector<Vec> operands_;
};

}  // namespace

bool stores_bytes(const Assembler& a, const Instruction& instruction,
                  std::span<const Access> accesses) {
  if (!is_store(instruction.opcode)) return false;
  const Access& access = accesses[instruction.immediate];
  const bool saturates = access.dtype == DType::U8 ||
                         (access.dtype == DType::I8 && a.target().isa.wants_signed_bytes());
  return saturates && !access.broadcast;
}

void emit_group(Assembler& a, const Program& program, std::span<const Access> accesses,
                Interval part, std::span<SiteState> sites, Ints& free) {
  GroupEmitter(a, program, accesses, part, sites, free).emit();
}

}  // namespace tfc::jit
