#include "kernels/jit/generate/emitter.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <tuple>

#include "kernels/jit/generate/lockstep.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/portable/functions.hpp"
#include "support/buffer.hpp"
#include "support/insertion_sort.hpp"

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

bool stores_bytes(const Assembler& a, const Instruction& instruction,
                  std::span<const Access> accesses) {
  if (!is_store(instruction.opcode)) return false;
  const Access& access = accesses[instruction.immediate];
  const bool saturates = access.dtype == DType::U8 ||
                         (access.dtype == DType::I8 && a.target().isa.wants_signed_bytes());
  return saturates && !access.broadcast;
}

/// Emits a part of a program for some sites in lockstep. It takes registers from `free`, and puts
/// each back when its value has been read for the last time.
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

  /// Leaves in each site's state the register of the part's last result.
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

/// Of many threads, it is seldom the reader of a pixel that has made it.
bool is_worth_prefetching(const Access& access, bool is_input, const Target& target) {
  const bool is_foreign = is_input && target.threads > 2 && access.strides[2] != 0 &&
                          access.tensor_bytes > target.l1_bytes;
  return is_foreign || target.is_beyond_l2(access.tensor_bytes);
}

/// How many of `sites` go through a whole program next, if the registers suffice for `fitting`.
Int group_size(std::span<const SiteState> sites, Int fitting, bool packs) {
  const Int most = std::min(fitting, std::ssize(sites));
  if (packs && most >= kVectorsPerPack)
    return most >= 2 * kVectorsPerPack ? 2 * kVectorsPerPack : kVectorsPerPack;
  const Int count = std::min(kMaxInterleaved, most);
  // Sites of one vector share their biases, which is worth a somewhat smaller group.
  Int alike = 1;
  while (alike < count && sites[alike].site.vector == sites[0].site.vector) ++alike;
  return alike >= count - 2 && alike >= 4 ? alike : count;
}

/// Where each operand must be loaded by an instruction, the more sites share it the better.
Int largest_group(const Program& program, std::span<const Access> accesses, Interval part,
                  std::span<const SiteState> sites, Int free) {
  const auto fits = [&](Int count) {
    const Int brought = sites[0].value >= 0 ? count : 0;
    return Lockstep(program, accesses, part, sites.first(count)).most_registers() <= free + brought;
  };
  // A binary search, in which one site always fits.
  Interval counts{.begin = 1, .end = std::ssize(sites) + 1};
  while (counts.size() > 1) {
    const Int middle = counts.begin + counts.size() / 2;
    (fits(middle) ? counts.begin : counts.end) = middle;
  }
  const Int most = counts.begin;
  if (most == std::ssize(sites)) return most;
  // Packs and pairs stay whole. Other groups are even, since a small one hides no latency.
  if (is_store(program.instructions()[part.end - 1].opcode))
    return most - most % (most >= kVectorsPerPack ? kVectorsPerPack : std::min<Int>(most, 2));
  return ceil_div(std::ssize(sites), ceil_div(std::ssize(sites), most));
}

/// Sites that load the same become neighbours. Or else those do that store side by side.
void order_for(std::span<const Instruction> part, std::span<const Access> accesses,
               Vector<SiteState>& sites) {
  const auto is_for_each_vector = [&](const Instruction& instruction) {
    if (instruction.opcode != Opcode::kLoad) return false;
    const Access& access = accesses[instruction.immediate];
    return !access.broadcast && access.strides[2] == 0;
  };
  const bool is_by_vector = std::ranges::any_of(part, is_for_each_vector);
  insertion_sort(sites, {}, [&](const SiteState& state) {
    const Site& site = state.site;
    return std::tuple(is_by_vector ? site.vector : 0, site.position, site.vector);
  });
}

}  // namespace

void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free) {
  const std::span<const Instruction> instructions = program.instructions();
  const bool packs = stores_bytes(a, instructions.back(), accesses);
  const bool is_given = !sites.empty() && sites[0].given >= 0;
  const Int borrowed = program.slot_count() - (is_given ? 1 : 0);
  // Without operands in memory, all sites take a part before any takes the next, each in the
  // order that needs the fewest loads.
  const bool shares_loads = !traits_of(a.target().isa).has_memory_operands;
  Vector<SiteState> states;
  for (const Site& site : sites) states.push_back({.site = site, .value = site.given});
  for (const Interval part : shares_loads&& is_given
                                 ? parts_of(program)
                                 : Vector<Interval>{{.end = std::ssize(instructions)}}) {
    if (shares_loads) order_for(instructions.subspan(part.begin, part.size()), accesses, states);
    for (std::span<SiteState> rest = states; !rest.empty();) {
      const Int count = shares_loads
                            ? largest_group(program, accesses, part, rest, std::ssize(free))
                            : group_size(rest, std::ssize(free) / borrowed, packs);
      GroupEmitter(a, program, accesses, part, rest.first(count), free).emit();
      rest = rest.subspan(count);
    }
  }
}

void start_sums(Assembler& a, std::optional<Int> addend, std::span<const Access> accesses,
                std::span<const Site> sites) {
  if (!addend) {
    for (const Site& site : sites) a.set(Vec(site.given), 0);
    return;
  }
  const Access& access = accesses[*addend];
  const auto first_of = [&](const Site& site) {
    return std::to_address(std::ranges::find(sites, site.vector, &Site::vector));
  };
  a.load_ptr(kTemporary, pointer_to_operand(*addend));
  for (const Site& site : sites) {
    if (first_of(site) == &site)
      a.load(Vec(site.given), at(kTemporary, site.bytes_into(access)), a.lanes_of(site.partial),
             access.dtype);
  }
  for (const Site& site : sites) {
    if (first_of(site) != &site) a.move(Vec(site.given), Vec(first_of(site)->given));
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
