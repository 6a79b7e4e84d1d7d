// All that planners know of an instruction set, beyond the size and the number of its registers.
// It is data and needs no assembler, so any machine can plan for any other.
#pragma once

#include <cstdint>

#include "kernels/jit/plan/multiplier.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

/// How a depthwise convolution of bytes brings four pixels into a lane for a dot product, if that
/// beats a product for each tap. The assembler then has the functions for that way.
enum class Quads : std::uint8_t { kNone, kInserted, kInterleaved };

struct IsaTraits {
  /// The most vectors in a panel, unless it is a wide one.
  Int panel_vectors = 1;
  /// The time to load an input or a vector of weights, in multiply-adds of float32 vectors.
  double load_cost = 1;
  /// The time of a term in Winograd's inner product, in the same unit.
  double paired_cost = 4.0 / 3;
  /// The lines that a product prefetches in `kPrefetchPeriod` steps, unless it needs more.
  Int prefetches = 2;
  /// Whether it has the opcodes kFraction and kScale, which make a short exponential.
  bool has_scale = false;
  /// Whether it rounds to bfloat16 in one instruction.
  bool has_bfloat16 = false;
  Quads quads = Quads::kNone;
  /// Whether an addition rounds a float to a small integer sooner than a conversion does.
  bool rounds_by_adding = false;
  /// The time of one instruction of a program, and of a division, in multiply-adds.
  double instruction_cost = 0.6;
  double division_cost = 4;
  /// Whether a multiply-add leaves its result in the addend's register, and in no other.
  bool overwrites_addend = false;
  /// Whether an instruction can read an operand from memory, at no cost in time.
  bool has_memory_operands = true;
};

IsaTraits traits_of(const Isa& isa);

/// How an instruction set does one multiply-add of vectors.
struct MultiplyTraits {
  /// Whether that is one instruction. If not, it is spelled in others, which give the same bits.
  bool is_native = true;
  /// The registers that it needs besides its operands.
  Int spare_registers = 0;
  /// Its time for one step of depth, in multiply-adds of float32 vectors.
  double cost = 1;
};

MultiplyTraits traits_of(const Isa& isa, const Multiplier& multiplier);

/// The channels in one step of a product whose input has this dtype of one byte.
Int bytes_per_step(const Isa& isa, DType input);

/// The most pixels of a tile of `vectors` and `taps` that leave `Assembler::outer_product` its
/// registers. At least `vectors` + 1 must be left.
Int most_tile_pixels(const Isa& isa, const Multiplier& multiplier, Int vectors, Int taps);

}  // namespace tfc::jit
