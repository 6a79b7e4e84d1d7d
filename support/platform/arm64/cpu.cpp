#include "support/platform/cpu.hpp"

#include <sys/auxv.h>

// GCC has no naked functions here. The frame pointer leads an unwinder back to the caller's stack.
asm(R"(
    .pushsection .text.tfc_switch_stack, "ax", %progbits
    .balign 4
    .globl tfc_switch_stack
    .hidden tfc_switch_stack
    .type tfc_switch_stack, %function
  tfc_switch_stack:
    .cfi_startproc
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x3
    blr x2
    mov sp, x29
    .cfi_def_cfa_register sp
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size tfc_switch_stack, . - tfc_switch_stack
    .popsection
)");

extern "C" void tfc_switch_stack(void* argument, std::size_t index,
                                 void (*function)(void*, std::size_t), std::byte* top);

namespace tfc {

bool cpu_has(std::string_view feature) {
  // The oldest kernel headers that we build with lack HWCAP2_I8MM.
  constexpr std::uint64_t kI8mmBit = 1U << 13U;
  const bool neon = (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0;
  const bool dotprod = neon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  const bool i8mm = neon && (getauxval(AT_HWCAP2) & kI8mmBit) != 0;
  return (feature == "neon" && neon) || (feature == "neon-dotprod" && dotprod) ||
         (feature == "neon-i8mm" && i8mm);
}

bool cpu_halves_vectors(std::int64_t /*vector_bytes*/) { return false; }

// "yield" takes no time on a core that has one thread.
void pause_cpu() { asm volatile("isb" : : : "memory"); }

void rewrite_byte(std::byte* byte) {
  // As C++, an atomic "or" of zero may be compiled to a load.
  std::uint32_t value = 0;
  std::uint32_t failed = 0;
  asm volatile("0: ldxrb %w0, %2\n\tstxrb %w1, %w0, %2\n\tcbnz %w1, 0b"
               : "=&r"(value), "=&r"(failed), "+Q"(*byte));
}

void call_on_stack(void* argument, std::size_t index, void (*function)(void*, std::size_t),
                   std::byte* top) {
  tfc_switch_stack(argument, index, function, top);
}

// This reaches the caches of all cores, but only the pipeline of this one.
void flush_instruction_cache(std::span<const std::byte> code) {
  auto* const start = reinterpret_cast<char*>(const_cast<std::byte*>(code.data()));
  __builtin___clear_cache(start, start + code.size());
}

void discard_fetched_instructions() { asm volatile("isb" : : : "memory"); }

void evict_from_caches(std::span<const std::byte> memory) {
  std::uint64_t cache_type = 0;
  asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
  const std::size_t line_bytes = 4U << ((cache_type >> 16U) & 0xFU);
  for (std::size_t offset = 0; offset < memory.size(); offset += line_bytes)
    asm volatile("dc civac, %0" : : "r"(&memory[offset]) : "memory");
  asm volatile("dsb ish" : : : "memory");
}

// Programs may not read the count of cycles, so this scales the system's timer to a usual CPU.
std::uint64_t cycle_count() {
  constexpr std::uint64_t kUsualHertz = 2'500'000'000;
  std::uint64_t ticks = 0;
  std::uint64_t hertz = 0;
  asm volatile("isb\n\tmrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(hertz));
  return ticks / hertz * kUsualHertz + ticks % hertz * kUsualHertz / hertz;
}

}  // namespace tfc
