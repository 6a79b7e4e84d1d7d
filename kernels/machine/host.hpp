// What this machine and this process offer.
#pragma once

#include "kernels/machine/target.hpp"

namespace tfc {

Architecture host_architecture();

/// The widest ISA that this CPU has and the variable TFC_MAX_ISA allows. Fails on x86 below AVX2.
Isa host_isa();

/// Whether this CPU has `isa`, and that variable allows it.
bool host_has(const Isa& isa);

/// Fails, with the remedy, unless this CPU runs code for `isa`.
void require_isa(const Isa& isa);

/// This CPU, held to `isa`, which it must have. It is for `--isa native` and `--tune`.
Target host_target(const Isa& isa, Int threads);

/// Fails, with the remedy, if this process may not run code that it generates.
void require_executable_memory();

}  // namespace tfc
