// Emits a program for a group of vectors.
#pragma once

#include <span>

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/plan/access.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

/// One vector on which a program runs.
struct Site {
  /// The number of the given value's register, if the program has one.
  Int given = -1;
  std::array<Int, 3> position{};
  Int vector = 0;
  bool partial = false;
  /// The register that the program's fold adds to, if not the one that it names.
  std::optional<Vec> total;

  /// From an operand's pointer to this vector.
  Int bytes_into(const Access& access) const {
    return (position[0] * access.strides[0] + position[1] * access.strides[1] +
            position[2] * access.strides[2] + vector * access.vector) *
           access.element_bytes();
  }
};

/// Runs `program` on each site. Overwrites kTemporary, the `free` registers and the given ones.
void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free);

/// Asks for the sites of the far operands, ahead of a program's need. Overwrites kTemporary.
void prefetch_operands(Assembler& a, std::span<const Access> accesses, std::span<const Site> sites);

/// Moves the operands' pointers by `step`. Overwrites kTemporary.
void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step);

/// The numbers of the registers from `first` to `end`.
Ints register_range(Int first, Int end);

}  // namespace tfc::jit
