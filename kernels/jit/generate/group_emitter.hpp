// Emits a program's instructions for one group of sites.
#pragma once

#include <span>

#include "kernels/jit/generate/lockstep.hpp"

namespace tfc::jit {

/// Where the code's arguments have the address of an operand.
inline Address pointer_to_operand(Int number) { return argument(number * Int{sizeof(void*)}); }

/// Whether the instruction stores bytes that saturate, and so takes several sites in a pack.
bool stores_bytes(const Assembler& a, const Instruction& instruction,
                  std::span<const Access> accesses);

/// Emits a part of a program for some sites in lockstep. It takes registers from `free`, and puts
/// each back when its value has been read for the last time.
/// Each site's state is left with the register of the part's last result.
void emit_group(Assembler& a, const Program& program, std::span<const Access> accesses,
                Interval part, std::span<SiteState> sites, Ints& free);

}  // namespace tfc::jit
