#include "kernels/machine/host.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <ranges>

#include "kernels/machine/named_targets.hpp"
#include "support/failure.hpp"
#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

Features cpu_features() {
  Features features;
  for (const Feature feature : kAllFeatures) {
    if (cpu_has(name_of(feature))) features = features.with(feature);
  }
  return features;
}

/// The instruction set of the older CPU that this one is to pass for, if any.
std::optional<Isa> isa_limit() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* limit = std::getenv("TFC_MAX_ISA");
  if (limit == nullptr || *limit == '\0') return std::nullopt;
  const Isa isa = isa_named(limit, "TFC_MAX_ISA");
  require(isa.architecture == host_architecture(),
          "TFC_MAX_ISA is '{}', but this CPU is {}; unset it", limit, name_of(host_architecture()));
  return isa;
}

}  // namespace

Architecture host_architecture() {
  // Every CPU that runs Linux for AArch64 has NEON.
  return cpu_has(name_of(Feature::kNeon)) ? Architecture::kArm64 : Architecture::kX86;
}

bool host_has(const Isa& isa) {
  const std::optional<Isa> limit = isa_limit();
  return cpu_features().includes(isa.features) &&
         (!limit || limit->features.includes(isa.features));
}

Isa host_isa() {
  for (const Isa& isa : std::views::reverse(kAllIsas)) {
    if (host_has(isa)) return isa;
  }
  fail(Cause::kWrongCpu, "tfc needs a CPU with AVX2");
}

void require_isa(const Isa& isa) {
  if (host_has(isa)) return;
  if (isa.architecture != host_architecture()) {
    fail(Cause::kWrongCpu,
         "the plan is for {}, but this CPU is {}; compile with --isa {}, or for both with --isa "
         "{},{}",
         name_of(isa.architecture), name_of(host_architecture()), name_of(host_architecture()),
         name_of(Architecture::kX86), name_of(Architecture::kArm64));
  }
  const Isa own = host_isa();
  if (cpu_features().includes(isa.features)) {
    fail(Cause::kWrongCpu, "TFC_MAX_ISA allows {} but not {}; unset it, or compile with --isa {}",
         name_of(own), name_of(isa), name_of(own));
  }
  fail(Cause::kWrongCpu, "this CPU has {} but not {}; compile with {}, or with --isa {}",
       name_of(own), name_of(isa),
       own.architecture == Architecture::kX86 ? "no --isa" : "--isa aarch64", name_of(own));
}

Target host_target(const Isa& isa, Int threads) {
  require_isa(isa);
  Target target{.isa = isa, .threads = threads};
  if (const Int bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const Int bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  if (cpu_halves_vectors(isa.vector_bytes)) target.fmas_per_cycle = 1;
  return target;
}

void require_executable_memory() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  const bool is_forbidden = mprotect(page, 1, PROT_READ | PROT_EXEC) != 0 && errno != ENOMEM;
  munmap(page, 1);
  if (!is_forbidden) return;
  fail(Cause::kNoExecutableMemory,
       "this process may not make memory executable, which generated kernels need; allow it "
       "(systemd's MemoryDenyWriteExecute=no, SELinux's execmem), or compile with -O0, whose plans "
       "are slow but generate no code");
}

}  // namespace tfc
