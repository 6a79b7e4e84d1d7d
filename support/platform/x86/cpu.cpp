#include "support/platform/cpu.hpp"

#include <cpuid.h>
#include <x86intrin.h>

namespace tfc {
namespace {

struct CpuidLeaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;

  /// All zeros if the CPU has no such leaf.
  explicit CpuidLeaf(unsigned leaf, unsigned subleaf = 0) {
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  }
};

bool has_all(std::uint64_t bits, std::uint64_t wanted) { return (bits & wanted) == wanted; }

/// The kinds of registers that the system keeps when it switches threads.
[[gnu::target("xsave")]] std::uint64_t kept_registers() {
  return has_all(CpuidLeaf(1).ecx, bit_OSXSAVE) ? _xgetbv(0) : 0;
}

struct CpuFacts {
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512 = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool is_zen3_or_zen4 = false;
  bool is_zen5 = false;

  CpuFacts() {
    constexpr std::uint64_t kYmmRegisters = 0x06;
    constexpr std::uint64_t kZmmAndMaskRegisters = 0xE0;
    const CpuidLeaf basic(1);
    const CpuidLeaf extended(7);
    const unsigned newest = extended.eax >= 1 ? CpuidLeaf(7, 1).eax : 0;
    const std::uint64_t kept = kept_registers();
    avx2 = has_all(kept, kYmmRegisters) && has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C) &&
           has_all(extended.ebx, bit_AVX2);
    avx512 = has_all(kept, kYmmRegisters | kZmmAndMaskRegisters) &&
             has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    avx_vnni = avx2 && has_all(newest, bit_AVXVNNI);
    avx512_vnni = avx512 && has_all(extended.ecx, bit_AVX512VNNI);
    avx512_bf16 = avx512 && has_all(newest, bit_AVX512BF16);

    const unsigned family = ((basic.eax >> 8U) & 0xFU) + ((basic.eax >> 20U) & 0xFFU);
    const bool is_amd = CpuidLeaf(0).ebx == signature_AMD_ebx;
    is_zen3_or_zen4 = is_amd && family == 0x19;
    is_zen5 = is_amd && family == 0x1A;
  }
};

/// Asked once, since a virtual machine takes microseconds for each question.
const CpuFacts& cpu_facts() {
  static const CpuFacts kFacts;
  return kFacts;
}

}  // namespace

bool cpu_has(std::string_view feature) {
  const CpuFacts& cpu = cpu_facts();
  return (feature == "avx2" && cpu.avx2) || (feature == "avx2-vnni" && cpu.avx_vnni) ||
         (feature == "avx512" && cpu.avx512) || (feature == "avx512-vnni" && cpu.avx512_vnni) ||
         (feature == "avx512-bf16" && cpu.avx512_bf16) || (feature == "avx512-zen5" && cpu.is_zen5);
}

bool cpu_halves_vectors(std::int64_t vector_bytes) {
  return vector_bytes == 64 && cpu_facts().is_zen3_or_zen4;
}

void pause_cpu() { _mm_pause(); }

void rewrite_byte(std::byte* byte) {
  // As C++, an atomic "or" of zero may be compiled to a load.
  asm volatile("lock orb $0, %0" : "+m"(*byte));
}

[[gnu::naked]] void call_on_stack(void* /*argument*/, std::size_t /*index*/,
                                  void (* /*function*/)(void*, std::size_t), std::byte* /*top*/) {
  asm(R"(
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rcx, %rsp
    call *%rdx
    leave
    .cfi_def_cfa %rsp, 8
    ret
  )");
}

// x86 keeps its instruction cache coherent by itself.
void flush_instruction_cache(std::span<const std::byte> /*code*/) {}
void discard_fetched_instructions() {}

void evict_from_caches(std::span<const std::byte> memory) {
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t offset = 0; offset < memory.size(); offset += kLineBytes)
    _mm_clflush(&memory[offset]);
  _mm_mfence();
}

std::uint64_t cycle_count() { return __rdtsc(); }

}  // namespace tfc
