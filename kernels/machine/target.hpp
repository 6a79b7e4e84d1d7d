// The machine that kernels are chosen and generated for. It is data, and a plan stores it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "support/integers.hpp"

namespace tfc {

inline constexpr Int kMaxThreads = 1024;

enum class Architecture : std::uint8_t { kX86, kArm64 };
inline constexpr std::array kAllArchitectures = {Architecture::kX86, Architecture::kArm64};

/// A group of instructions that kernels use only if a CPU has all of them.
enum class Feature : std::uint8_t {
  /// With FMA and F16C.
  kAvx2,
  /// F, BW, DQ and VL.
  kAvx512,
  /// Dot products of bytes and of words, on 256 and on 512 bits.
  kAvxVnni,
  kAvx512Vnni,
  /// Dot products of bfloat16.
  kAvx512Bf16,
  /// No instructions, but pipes that add whole vectors while the multipliers are busy.
  kAddPipes,
  /// AArch64's vectors of 128 bits; their dot products of bytes; and their matrix products of
  /// bytes.
  kNeon,
  kDotProd,
  kI8mm,
};
inline constexpr std::array kAllFeatures = {
    Feature::kAvx2,       Feature::kAvxVnni,    Feature::kAvx512,
    Feature::kAvx512Vnni, Feature::kAvx512Bf16, Feature::kAddPipes,
    Feature::kNeon,       Feature::kDotProd,    Feature::kI8mm};

class Features {
 public:
  constexpr Features with(Feature feature) const { return Features(bits_ | bit_of(feature)); }
  constexpr Features without(Feature feature) const { return Features(bits_ & ~bit_of(feature)); }
  constexpr bool contains(Feature feature) const { return (bits_ & bit_of(feature)) != 0; }
  constexpr bool includes(Features other) const { return (other.bits_ & ~bits_) == 0; }

  constexpr Features() = default;
  constexpr bool operator==(const Features&) const = default;

 private:
  constexpr explicit Features(unsigned bits) : bits_(bits) {}
  static constexpr unsigned bit_of(Feature feature) { return 1U << static_cast<unsigned>(feature); }

  unsigned bits_ = 0;
};

/// An instruction set: all of a machine that may decide whether a kernel accepts a step.
struct Isa {
  Architecture architecture = Architecture::kX86;
  Features features = Features().with(Feature::kAvx2);
  Int vector_bytes = 32;
  /// The vector registers that generated code allocates.
  Int registers = 16;

  bool has(Feature feature) const { return features.contains(feature); }
  bool has_vnni() const { return has(Feature::kAvxVnni) || has(Feature::kAvx512Vnni); }
  /// Whether its fast products of bytes take both operands signed, and not an unsigned input.
  bool wants_signed_bytes() const { return architecture == Architecture::kArm64; }
  constexpr Isa with(Feature feature) const {
    return {architecture, features.with(feature), vector_bytes, registers};
  }
  /// Whether a CPU with this instruction set runs code for `other`.
  bool includes(const Isa& other) const {
    return architecture == other.architecture && features.includes(other.features);
  }
  /// The floats in a vector register.
  Int lanes() const { return vector_bytes / Int{sizeof(float)}; }
  bool operator==(const Isa&) const = default;
};

inline constexpr Isa kAvx2Isa;
inline constexpr Isa kAvx512Isa{
    .features = kAvx2Isa.features.with(Feature::kAvx512), .vector_bytes = 64, .registers = 32};
inline constexpr Isa kAvxVnniIsa = kAvx2Isa.with(Feature::kAvxVnni);
inline constexpr Isa kAvx512VnniIsa = kAvx512Isa.with(Feature::kAvx512Vnni);
inline constexpr Isa kAvx512Bf16Isa = kAvx512VnniIsa.with(Feature::kAvx512Bf16);
inline constexpr Isa kZen5Isa = kAvx512Bf16Isa.with(Feature::kAddPipes);
/// The assembler keeps two of the 32 registers, since NEON has no operands in memory.
inline constexpr Isa kNeonIsa{.architecture = Architecture::kArm64,
                              .features = Features().with(Feature::kNeon),
                              .vector_bytes = 16,
                              .registers = 30};
inline constexpr Isa kNeonDotprodIsa = kNeonIsa.with(Feature::kDotProd);
inline constexpr Isa kNeonI8mmIsa = kNeonDotprodIsa.with(Feature::kI8mm);
/// The instruction sets that kernels are generated for: by architecture, and the slowest first.
inline constexpr std::array kAllIsas = {kAvx2Isa,       kAvxVnniIsa,     kAvx512Isa,
                                        kAvx512VnniIsa, kAvx512Bf16Isa,  kZen5Isa,
                                        kNeonIsa,       kNeonDotprodIsa, kNeonI8mmIsa};

/// A machine. Its threads, caches and rate change only costs and the order of the work.
struct Target {
  Isa isa;
  Int threads = 1;
  /// The caches of one core.
  Int l1_bytes = Int{32} << 10;
  Int l2_bytes = Int{1} << 20;
  /// The multiply-adds of whole float32 vectors that a core does in a cycle.
  double fmas_per_cycle = 2;
  /// Whether generated code adds floats in the same order on every machine, at some cost. A plan
  /// with quantizers needs that, since they would turn a last bit into another integer.
  bool sums_in_order = false;

  Int lanes() const { return isa.lanes(); }
  /// Whether a tensor of `bytes` is too large to stay in the threads' L2 from step to step.
  bool is_beyond_l2(Int bytes) const { return bytes > l2_bytes * threads / 2; }
};

std::string_view name_of(Architecture architecture);
std::string_view name_of(Feature feature);
/// As `--isa` spells it.
std::string_view name_of(const Isa& isa);

}  // namespace tfc
