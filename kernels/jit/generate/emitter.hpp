// Emits a program for a group of vectors.
#pragma once

#include <span>

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/generate/site.hpp"
#include "kernels/jit/plan/access.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

/// Runs `program` on each site. Overwrites kTemporary, the `free` registers and the given ones.
void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free);

/// Sets each site's given register to operand number `addend`, or to 0 if there is none.
/// Overwrites kTemporary.
void start_sums(Assembler& a, std::optional<Int> addend, std::span<const Access> accesses,
                std::span<const Site> sites);

/// Asks for the sites of the far operands, ahead of a program's need. Overwrites kTemporary.
void prefetch_operands(Assembler& a, std::span<const Access> accesses, std::span<const Site> sites);

/// Moves the operands' pointers by `step`. Overwrites kTemporary.
void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step);

/// The numbers of the registers from `first` to `end`.
Ints register_range(Int first, Int end);

}  // namespace tfc::jit
