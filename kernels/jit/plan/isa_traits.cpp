#include "kernels/jit/plan/isa_traits.hpp"

#include <utility>

namespace tfc::jit {
namespace {

IsaTraits x86_traits(const Isa& isa) {
  // Intel's cores broadcast hardly more than one value a cycle to a register of AVX-512.
  IsaTraits traits = isa.has(Feature::kAvx512) ? IsaTraits{.panel_vectors = 4,
                                                           .load_cost = 1.8,
                                                           .has_scale = true,
                                                           .has_quads = isa.has_vnni()}
                                               : IsaTraits{.panel_vectors = 2};
  traits.has_bfloat16 = isa.has(Feature::kAvx512Bf16);
  // The pipes would allow 2/3, but the core cannot keep all four busy.
  if (isa.has(Feature::kAddPipes)) traits.paired_cost = 0.78;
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

}  // namespace

IsaTraits traits_of(const Isa& isa) {
  switch (isa.architecture) {
    case Architecture::kX86: return x86_traits(isa);
  }
  std::unreachable();
}

MultiplyTraits traits_of(const Isa& isa, const Multiplier& multiplier) {
  switch (isa.architecture) {
    case Architecture::kX86: return x86_traits(isa, multiplier);
  }
  std::unreachable();
}

Int most_tile_pixels(const Isa& isa, const Multiplier& multiplier, Int vectors, Int taps) {
  switch (isa.architecture) {
    case Architecture::kX86: return most_x86_tile_pixels(isa, multiplier, vectors, taps);
  }
  std::unreachable();
}

}  // namespace tfc::jit
