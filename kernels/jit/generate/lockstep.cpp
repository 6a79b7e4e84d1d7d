#include "kernels/jit/generate/lockstep.hpp"

#include <algorithm>

namespace tfc::jit {

Lockstep::Lockstep(const Program& program, std::span<const Access> accesses, Interval part,
                   std::span<const SiteState> sites)
    : program_(&program),
      accesses_(accesses),
      part_(part),
      sites_(sites),
      last_uses_(program.last_uses()) {}

bool Lockstep::shares(Int site, Int instruction) const {
  const Instruction& made = program_->instructions()[instruction];
  if (site == 0 || site == std::ssize(sites_)) return false;
  if (made.opcode != Opcode::kLoad) return made.opcode == Opcode::kConstant;
  const Access& access = accesses_[made.immediate];
  const Site& own = sites_[site].site;
  const Site& before = sites_[site - 1].site;
  return own.bytes_into(access) == before.bytes_into(access) && own.partial == before.partial;
}

bool Lockstep::is_last_use(Int site, Int instruction, Int value) const {
  return last_uses_[value] == instruction && !shares(site + 1, value) &&
         program_->instructions()[value].opcode != Opcode::kPinned;
}

Int Lockstep::most_registers() const {
  const Int count = std::ssize(sites_);
  // What each instruction frees: at once for each site, or only after the last that shares it.
  Ints freed(part_.end);
  Ints freed_late(part_.end);
  Int alive = 0;
  Int most = 0;
  for (Int i = part_.begin; i < part_.end; ++i) {
    const Opcode opcode = program_->instructions()[i].opcode;
    Int copies = 0;
    for (Int site = 0; site < count && opcode != Opcode::kPinned && !is_sink(opcode); ++site)
      copies += shares(site, i) ? 0 : 1;
    if (const Int end = std::max(last_uses_[i], i); end < part_.end)
      (copies == count && end > i ? freed : freed_late)[end] += copies;
    const Int after = alive + copies - freed[i];
    // A multiply-add takes its register before it frees any, and a sink borrows some.
    const Int passing = is_sink(opcode) ? 2 : opcode == Opcode::kFma ? 1 : 0;
    most = std::max(most, std::max(alive, after) + passing);
    alive = after - freed_late[i];
  }
  return most;
}

Vector<Interval> parts_of(const Program& program) {
  const Vector<Instruction>& instructions = program.instructions();
  const Ints last_uses = program.last_uses();
  const Int count = std::ssize(instructions);
  Vector<Interval> parts = {{.end = count}};
  // The last instruction that reads any earlier result.
  Int reach = 0;
  for (Int i = 1; i + 1 < count; ++i) {
    reach = std::max(reach, last_uses[i - 1]);
    if (reach > i || last_uses[i] < 0 || instructions[i].operands.empty()) continue;
    parts.back().end = i + 1;
    parts.push_back({.begin = i, .end = count});
  }
  return parts;
}

}  // namespace tfc::jit
