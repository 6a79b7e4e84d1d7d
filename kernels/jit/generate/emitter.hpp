// Emits a program for a group of vectors.
#pragma once

#include <span>

#include "kernels/jit/plan/program_builder.hpp"
#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit {

/// One vector on which a program runs.
struct Site {
  /// The register of the given value, if the program has one.
  Int given = -1;
  std::array<Int, 3> position{};
  Int vector = 0;
  bool partial = false;

  Int offset(const Access& access) const {
    return position[0] * access.strides[0] + position[1] * access.strides[1] +
           position[2] * access.strides[2] + vector * access.vector;
  }
};

/// Folds `value` into `total`. It overwrites `spare`, which may be `value`.
void emit_fold(Assembler& a, Opcode fold, const Xbyak::Ymm& total, const Xbyak::Ymm& value,
               const Xbyak::Ymm& spare);

/// Runs `program` on each site. It overwrites rax, the `free` registers and the given ones.
void emit_program(Assembler& a, const Program& program, std::span<const Access> accesses,
                  std::span<const Site> sites, Ints free);

/// Asks for the sites of the far operands, ahead of a program's need. It overwrites rax.
void prefetch_operands(Assembler& a, std::span<const Access> accesses, std::span<const Site> sites);

/// Moves the operands' pointers by `step`.
void advance_operands(Assembler& a, std::span<const Access> accesses, const Site& step);

/// The numbers of the registers from `first` to `end`.
Ints register_range(Int first, Int end);

}  // namespace tfc::jit
