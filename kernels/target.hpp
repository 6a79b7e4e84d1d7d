// The machine that kernels are chosen and generated for.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/integers.hpp"

namespace tfc {

/// In rising order: each includes those before it.
enum class Isa : std::uint8_t { kAvx2, kAvx512 };

inline constexpr Int kMaxThreads = 1024;

struct Target {
  Isa isa = Isa::kAvx2;
  Int threads = 1;
  Int l2_bytes = Int{1} << 20;  ///< Of one core.
  double fmas_per_cycle = 2;    ///< Of whole vectors.

  /// The floats in a vector register.
  Int lanes() const { return isa == Isa::kAvx512 ? 16 : 8; }
  Int registers() const { return isa == Isa::kAvx512 ? 32 : 16; }
};

std::string_view name_of(Isa isa);

/// The best ISA that this CPU has and ONEDNN_MAX_CPU_ISA allows. Fails below AVX2.
Isa host_isa();

/// This CPU, held to `isa`. Fails if it lacks `isa`.
Target host_target(Isa isa, Int threads);

/// Holds oneDNN to `isa` for the rest of the process. It must precede every other use of oneDNN,
/// so only a program may call it, never the library.
void cap_isa(Isa isa);

/// The cores that this process may keep busy, given its affinity and its cgroup's quota.
Int usable_cores();

}  // namespace tfc
