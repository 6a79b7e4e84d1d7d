// What C++ cannot say about a CPU or ask of it. Each architecture has a leaf in this folder that
// defines these, such as x86/, and a build links one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tfc {

/// Whether this CPU has, and the system allows, the group of instructions that a plan calls
/// `feature`, such as "avx2". False for a name of another architecture.
bool cpu_has(std::string_view feature);

/// Whether this CPU runs an instruction on vectors of `vector_bytes` as two halves.
bool cpu_halves_vectors(std::int64_t vector_bytes);

/// Tells the core that this thread is spinning, and waits some nanoseconds.
void pause_cpu();

/// Writes to `byte` without changing it, even while another thread writes there.
void rewrite_byte(std::byte* byte);

/// Calls `function(argument, index)` on the stack that ends at `top`, which is aligned to 16 bytes.
/// Unlike swapcontext, it makes no system call.
void call_on_stack(void* argument, std::size_t index, void (*function)(void*, std::size_t),
                   std::byte* top);

/// Must come between writing `code` and running it.
void flush_instruction_cache(std::span<const std::byte> code);

/// Must come before this thread runs code that another has written and flushed, since a core may
/// have fetched instructions ahead. Unlike an interrupt of all cores, it needs no system call.
void discard_fetched_instructions();

/// Drops `memory` from all data caches, and waits until that is done.
void evict_from_caches(std::span<const std::byte> memory);

/// A clock that ticks about once for each cycle of the CPU.
std::uint64_t cycle_count();

}  // namespace tfc
