#include "kernels/jit/generate/emitter.hpp"

#include <algorithm>
#include <memory>
#include <tuple>

#include "kernels/jit/generate/group_emitter.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "support/buffer.hpp"
#include "support/insertion_sort.hpp"

namespace tfc::jit {
namespace {

/// Sites that are emitted in lockstep, so that the CPU sees independent work side by side.
constexpr Int kMaxInterleaved = 6;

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
  Vector<Interval> parts = {{.end = std::ssize(instructions)}};
  if (shares_loads && is_given) parts = parts_of(program);
  for (const Interval part : parts) {
    if (shares_loads) order_for(instructions.subspan(part.begin, part.size()), accesses, states);
    for (std::span<SiteState> rest = states; !rest.empty();) {
      const Int count = shares_loads
                            ? largest_group(program, accesses, part, rest, std::ssize(free))
                            : group_size(rest, std::ssize(free) / borrowed, packs);
      emit_group(a, program, accesses, part, rest.first(count), free);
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
