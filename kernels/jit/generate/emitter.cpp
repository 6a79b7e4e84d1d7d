#include "kernels/jit/generate/emitter.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/portable/functions.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Sites that are emitted in lockstep, so that the CPU sees independent work side by side.
constexpr Int kMaxInterleaved = 6;

/// The helper behind kFallBack, which is given its four operands.
void fall_back(float* vectors, Int lanes, Int function) {
  for (Int lane = 0; lane < lanes; ++lane) {
    if (!std::signbit(vectors[lane])) continue;
    const float* x = vectors + 2 * lanes + lane;
    portable::apply<float>({.function = static_cast<Function>(function)}, {x, x + lanes, x}, 1,
                           vectors + lanes + lane);
  }
}

Address pointer_to_operand(Int number) { return argument(number * Int{sizeof(void*)}); }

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
    case Opcode::kStoreAsBfloat16: {
      const Access& access = accesses[instruction.immediate];
      const Int count = access.broadcast ? 1 : a.lanes_of(site.partial);
      const Address place = at(kTemporary, site.bytes_into(access));
      return opcode == Opcode::kStore ? a.store(place, in[0], count, access.dtype, to)
                                      : a.store_as_bfloat16(place, in[0], count, to);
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

bool stores_bytes(const Assembler& a, const Instruction& instruction,
                  std::span<const Access> accesses) {
  if (instruction.opcode != Opcode::kStore) return false;
  const Access& access = accesses[instruction.immediate];
  const bool saturates = access.dtype == DType::U8 ||
                         (access.dtype == DType::I8 && a.target().isa.wants_signed_bytes());
  return saturates && !access.broadcast;
}

/// What one site stores, and the register that it may overwrite to do so.
struct SiteStore {
  const Site* site;
  Vec value;
  Vec spare;
};

/// Stores whole vectors in packs, and the others one by one. kTemporary points at the operand.
void emit_byte_stores(Assembler& a, std::span<const SiteStore> stores, const Access& access) {
  while (!stores.empty()) {
    Vector<Address> places;
    Vector<Vec> values;
    for (const SiteStore& store : stores) {
      if (store.site->partial || std::ssize(values) == kVectorsPerPack) break;
      places.push_back(at(kTemporary, store.site->bytes_into(access)));
      values.push_back(store.value);
    }
    if (values.size() > 1) {
      a.store_bytes(places, values, access.dtype, {stores[0].spare, stores[1].spare});
    } else {
      const auto& [site, value, spare] = stores[0];
      a.store(at(kTemporary, site->bytes_into(access)), value, a.lanes_of(site->partial),
              access.dtype, spare);
    }
    stores = stores.subspan(std::max<std::size_t>(values.size(), 1));
  }
}

/// The last of the sites from `first` on to which the instruction gives the same constant, or for
/// which it loads the same memory.
Int last_to_share(const Instruction& instruction, std::span<const Access> accesses,
                  std::span<const Site> sites, Int first) {
  if (instruction.opcode == Opcode::kConstant) return std::ssize(sites) - 1;
  if (instruction.opcode != Opcode::kLoad) return first;
  const Access& access = accesses[instruction.immediate];
  const auto differs = [&](const Site& site) {
    return site.bytes_into(access) != sites[first].bytes_into(access) ||
           site.partial != sites[first].partial;
  };
  return std::find_if(sites.begin() + first, sites.end(), differs) - sites.begin() - 1;
}

/// A value that adjacent sites share is made once, in the last one's register. That site reads it
/// last, and so may overwrite it.
void emit_group(Assembler& a, const Program& program, std::span<const Access> accesses,
                std::span<const Site> sites, const Ints& free) {
  const Vector<Instruction>& instructions = program.instructions();
  const Ints slots = program.slots();
  const Int own = sites[0].given >= 0 ? 1 : 0;
  const Int borrowed = program.slot_count() - own;
  const Int last_site = std::ssize(sites) - 1;
  const auto owner_of = [&](Int site, Int value) {
    return last_to_share(instructions[value], accesses, sites, site);
  };
  const auto register_of = [&](Int site, Int value) {
    if (value < 0) return Vec(0);
    if (slots[value] < 0) return Vec(instructions[value].immediate);
    site = owner_of(site, value);
    return Vec(slots[value] < own ? sites[site].given : free[site * borrowed + slots[value] - own]);
  };
  Vector<Vec> operands;
  for (Int i = 0; i < std::ssize(instructions); ++i) {
    const Instruction& instruction = instructions[i];
    if (instruction.opcode == Opcode::kFlagUnlessFinite) {
      for (const bool partial : {false, true}) {
        Vector<Vec> values;
        for (Int site = 0; site <= last_site; ++site) {
          if (sites[site].partial == partial)
            values.push_back(register_of(site, instruction.operands[0]));
        }
        flag_unless_finite(a, values, partial, instruction.immediate, register_of(0, i));
      }
      continue;
    }
    if (instruction.opcode == Opcode::kLoad || is_store(instruction.opcode)) {
      a.load_ptr(kTemporary, pointer_to_operand(instruction.immediate));
    }
    if (stores_bytes(a, instruction, accesses)) {
      Vector<SiteStore> stores;
      for (Int site = 0; site <= last_site; ++site) {
        stores.push_back(
            {&sites[site], register_of(site, instruction.operands[0]), register_of(site, i)});
      }
      emit_byte_stores(a, stores, accesses[instruction.immediate]);
      continue;
    }
    for (Int site = 0; site <= last_site; ++site) {
      if (owner_of(site, i) != site) continue;
      operands.clear();
      for (const Int operand : instruction.operands) operands.push_back(register_of(site, operand));
      emit_instruction(a, instruction, register_of(site, i), operands, sites[site], accesses);
    }
  }
}

/// Of many threads, it is seldom the reader of a pixel that has made it.
bool is_worth_prefetching(const Access& access, bool is_input, const Target& target) {
  const bool is_foreign = is_input && target.threads > 2 && access.strides[2] != 0 &&
                          access.tensor_bytes > target.l1_bytes;
  return is_foreign || target.is_beyond_l2(access.tensor_bytes);
}

/// How many of `sites` go next, if the registers suffice for `fitting`.
Int group_size(std::span<const Site> sites, Int fitting, bool packs) {
  const Int most = std::min(fitting, std::ssize(sites));
  if (packs && most >= kVectorsPerPack)
    return most >= 2 * kVectorsPerPack ? 2 * kVectorsPerPack : kVectorsPerPack;
  const Int count = std::min(kMaxInterleaved, most);
  // Sites of one vector share their biases, which is worth a somewhat smaller group.
  Int alike = 1;
  while (alike < count && sites[alike].vector == sites[0].vector) ++alike;
  return alike >= count - 2 && alike >= 4 ? alike : count;
}

}  // namespace

void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free) {
  const bool packs = stores_bytes(a, program.instructions().back(), accesses);
  while (!sites.empty()) {
    const Int borrowed = program.slot_count() - (sites[0].given >= 0 ? 1 : 0);
    const Int count = group_size(sites, std::ssize(free) / borrowed, packs);
    emit_group(a, program, accesses, sites.first(count), free);
    for (const Site& done : sites.first(count)) {
      if (done.given >= 0) free.push_back(done.given);
    }
    sites = sites.subspan(count);
  }
}

void prefetch_operands(Assembler& a, std::span<const Access> accesses,
                       std::span<const Site> sites) {
  for (Int i = 0; i < std::ssize(accesses); ++i) {
    if (!is_worth_prefetching(accesses[i], i > 0, a.target())) continue;
    a.load_ptr(kTemporary, pointer_to_operand(i));
    Ints lines;
    for (const Site& site : sites) lines.push_back(site.bytes_into(accesses[i]) / kAlignment);
    std::ranges::sort(lines);
    lines.erase(std::ranges::unique(lines).begin(), lines.end());
    for (const Int line : lines) a.prefetch(at(kTemporary, line * kAlignment), Cache::kL1);
  }
}

void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step) {
  for (Int i = 0; i < std::ssize(accesses); ++i) {
    a.advance(pointer_to_operand(i), step.bytes_into(accesses[i]));
  }
}

Ints register_range(Int first, Int end) {
  Ints numbers = iota(end);
  numbers.erase(numbers.begin(), numbers.begin() + first);
  return numbers;
}

}  // namespace tfc::jit
