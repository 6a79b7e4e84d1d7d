#include "kernels/machine/host.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <ranges>

#include "kernels/threads/affinity.hpp"
#include "support/failure.hpp"
#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;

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
  std::vector<std::string_view> names;
  for (const Isa& isa : kAllIsas) {
    if (name_of(isa) == limit) return isa;
    names.push_back(name_of(isa));
  }
  fail("TFC_MAX_ISA is '{}'; unset it, or set it to one of: {}", limit, join(names));
}

/// The CPU quota of one cgroup, version 2 or 1, in whole cores.
Int quota_of(const fs::path& group) {
  Int quota = 0;
  Int period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : kMaxThreads;
}

/// The least quota of `group` and its ancestors, in the hierarchy that is mounted at `mount`.
Int quota_along(const fs::path& mount, std::string_view group) {
  // A container mounts its own group as the root, and so lacks the first parts of the path.
  std::error_code ignored;
  while (!group.empty() && !fs::exists(mount / group, ignored))
    group = group.contains('/') ? group.substr(group.find('/') + 1) : "";
  Int cores = quota_of(mount);
  for (fs::path path = group; path.has_relative_path(); path = path.parent_path())
    cores = std::min(cores, quota_of(mount / path));
  return cores;
}

}  // namespace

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
  const Isa own = host_isa();
  if (cpu_features().includes(isa.features)) {
    fail(Cause::kWrongCpu, "TFC_MAX_ISA allows {} but not {}; unset it, or compile with --isa {}",
         name_of(own), name_of(isa), name_of(own));
  }
  fail(Cause::kWrongCpu, "this CPU has {} but not {}; compile with --isa {}", name_of(own),
       name_of(isa), name_of(own));
}

Target host_target(const Isa& isa, Int threads) {
  require_isa(isa);
  Target target{.isa = isa, .threads = threads};
  if (const Int bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const Int bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  if (cpu_halves_vectors(isa.vector_bytes)) target.fmas_per_cycle = 1;
  return target;
}

Int usable_cores(const std::string& root) {
  const fs::path mounts = fs::path(root) / "sys/fs/cgroup";
  const Int allowed = std::max<Int>(Affinity().count(), 1);
  Int cores = std::min({allowed, quota_of(mounts), quota_of(mounts / "cpu")});
  std::ifstream memberships(fs::path(root) / "proc/self/cgroup");
  // A line is "number:controllers:/group", with no controllers in version 2.
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         memberships.ignore() && std::getline(memberships, group)) {
    if (controllers.empty()) {
      cores = std::min(cores, quota_along(mounts, group));
    } else if (text(",{},", controllers).contains(",cpu,")) {
      cores = std::min(
          {cores, quota_along(mounts / controllers, group), quota_along(mounts / "cpu", group)});
    }
  }
  return cores;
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
