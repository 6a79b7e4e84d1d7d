#include "kernels/jit/plan/isa_traits.hpp"

#include <utility>

namespace tfc::jit {
namespace {

IsaTraits x86_traits(const Isa& isa) {
  // Intel's cores broadcast hardly more than one value a cycle to a register of AVX-512.
  IsaTraits traits = isa.has(Feature::kAvx512)
                         ? IsaTraits{.panel_vectors = 4,
                                     .load_cost = 1.8,
                                     .has_scale = true,
                                     .quads = isa.has_vnni() ? Quads::kInserted : Quads::kNone}
                         : IsaTraits{.panel_vectors = 2};
  traits.has_bfloat16 = isa.has(Feature::kAvx512Bf16);
  return traits;
}

MultiplyTraits x86_traits(const Isa& isa, const Multiplier& multiplier) {
  const bool has_dot_product =
      multiplier.input == DType::BF16 ? isa.has(Feature::kAvx512Bf16) : isa.has_vnni();
  if (multiplier.input == DType::F32 || has_dot_product) return {};
  // With AVX2, additions have ports to themselves.
  const bool is_avx512 = isa.has(Feature::kAvx512);
  if (multiplier.input == DType::BF16) return {.is_native = false, .cost = 2.8};
  if (multiplier.input == DType::I16)
    return {.is_native = false, .spare_registers = 1, .cost = is_avx512 ? 2 : 1.4};
  if (multiplier.has_small_pairs)
    return {.is_native = false, .spare_registers = 2, .cost = is_avx512 ? 3 : 2.05};
  return {.is_native = false, .spare_registers = 2, .cost = 6};
}

/// x86 keeps a row of each tap's weights in registers, and broadcasts one pixel's input at a time.
Int most_x86_tile_pixels(const Isa& isa, const Multiplier& multiplier, Int vectors, Int taps) {
  return (isa.registers - taps * vectors - 1 - x86_traits(isa, multiplier).spare_registers) /
         vectors;
}

/// Two pipes do all the arithmetic on vectors, as in Cortex-A76 and Neoverse N1.
IsaTraits arm64_traits(const Isa& isa) {
  return {.panel_vectors = 4,
          .load_cost = 0.8,
          .prefetches = 1,
          .quads = isa.has(Feature::kDotProd) ? Quads::kInterleaved : Quads::kNone,
          .rounds_by_adding = true,
          .instruction_cost = 1.2,
          .division_cost = 8,
          .overwrites_addend = true,
          .has_memory_operands = false};
}

/// Only one of the pipes multiplies integers, unless it is for a dot product.
MultiplyTraits arm64_traits(const Isa& isa, const Multiplier& multiplier) {
  if (multiplier.input == DType::F32) return {};
  if (multiplier.input == DType::BF16) return {.is_native = false, .cost = 2.6};
  if (multiplier.input != DType::I8) return {.is_native = false, .cost = 4};
  return isa.has(Feature::kDotProd) ? MultiplyTraits()
                                    : MultiplyTraits{.is_native = false, .cost = 2.3};
}

/// NEON keeps several steps of each pixel's input in a register, and multiplies by its lanes. The
/// weights pass through the assembler's own registers, so it takes one tap at a time.
Int most_arm64_tile_pixels(const Isa& isa, const Multiplier& multiplier, Int vectors, Int taps) {
  if (taps > 1) return 0;
  if (multiplier.input != DType::I8) return isa.registers / (vectors + 1);
  // A matrix product takes two pixels at once.
  if (isa.has(Feature::kI8mm)) return isa.registers / (vectors + 1) / 2 * 2;
  // Without dot products, a step's input is spread over a register, and two more hold products.
  constexpr Int kForWords = 3;
  const Int spare = isa.has(Feature::kDotProd) ? 0 : kForWords;
  return (isa.registers - spare) / (vectors + 1);
}

}  // namespace

IsaTraits traits_of(const Isa& isa) {
  IsaTraits traits = isa.architecture == Architecture::kX86 ? x86_traits(isa) : arm64_traits(isa);
  // The pipes would allow 2/3, but the core cannot keep all four busy.
  if (isa.has(Feature::kAddPipes)) traits.paired_cost = 0.78;
  return traits;
}

MultiplyTraits traits_of(const Isa& isa, const Multiplier& multiplier) {
  switch (isa.architecture) {
    case Architecture::kX86: return x86_traits(isa, multiplier);
    case Architecture::kArm64: return arm64_traits(isa, multiplier);
  }
  std::unreachable();
}

Int bytes_per_step(const Isa& isa, DType input) {
  if (isa.architecture == Architecture::kX86) return 4;
  if (input != DType::I8 || !isa.has(Feature::kDotProd)) return 2;
  return isa.has(Feature::kI8mm) ? 8 : 4;
}

Int most_tile_pixels(const Isa& isa, const Multiplier& multiplier, Int vectors, Int taps) {
  switch (isa.architecture) {
    case Architecture::kX86: return most_x86_tile_pixels(isa, multiplier, vectors, taps);
    case Architecture::kArm64: return most_arm64_tile_pixels(isa, multiplier, vectors, taps);
  }
  std::unreachable();
}

}  // namespace tfc::jit
