#include "kernels/host.hpp"

#include <sched.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xbyak/xbyak_util.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;
using Xbyak::util::Cpu;

const Cpu& cpu() {
  static const Cpu kCpu;
  return kCpu;
}

Features cpu_features() {
  Features features;
  if (cpu().has(Cpu::tAVX2 | Cpu::tFMA | Cpu::tF16C)) features = features.with(Feature::kAvx2);
  if (cpu().has(Cpu::tAVX512F | Cpu::tAVX512BW | Cpu::tAVX512DQ | Cpu::tAVX512VL))
    features = features.with(Feature::kAvx512);
  if (cpu().has(Cpu::tAVX_VNNI)) features = features.with(Feature::kAvxVnni);
  if (cpu().has(Cpu::tAVX512_VNNI)) features = features.with(Feature::kAvx512Vnni);
  if (cpu().has(Cpu::tAVX512_BF16)) features = features.with(Feature::kAvx512Bf16);
  return features;
}

/// oneDNN's variable holds back our kernels too, so that one setting stands for an older CPU.
Features allowed_features() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing here changes the environment
  const char* cap = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (cap == nullptr) cap = std::getenv("DNNL_MAX_CPU_ISA");
  // NOLINTEND(concurrency-mt-unsafe)
  static constexpr auto kCaps = std::to_array<std::pair<const char*, Features>>({
      {"SSE41", {}},
      {"AVX", {}},
      {"AVX2", kAvx2Isa.features},
      {"AVX2_VNNI", kAvxVnniIsa.features},
      {"AVX2_VNNI_2", kAvxVnniIsa.features},
      {"AVX512_CORE", kAvx512Isa.features},
      {"AVX512_CORE_VNNI", kAvx512VnniIsa.features},
  });
  for (const auto& [name, features] : kCaps) {
    if (cap != nullptr && strcasecmp(cap, name) == 0) return features;
  }
  return cpu_features();
}

/// Zen 4 runs a 512-bit instruction as two halves.
bool halves_avx512() {
  constexpr int kZen4Family = 0x19;
  return cpu().has(Cpu::tAMD) && cpu().displayFamily == kZen4Family;
}

Int cores_of_affinity() {
  // Room for the most CPUs that Linux can have.
  std::array<cpu_set_t, 8> sets{};
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof sets, sets.data());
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
  return cpu_features().includes(isa.features) && allowed_features().includes(isa.features);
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
  fail(Cause::kWrongCpu, "this CPU has {} but not {}; compile with --isa {}", name_of(own),
       name_of(isa), name_of(own));
}

Target host_target(const Isa& isa, Int threads) {
  require_isa(isa);
  Target target{.isa = isa, .threads = threads};
  if (const Int bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const Int bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  if (isa.has(Feature::kAvx512) && halves_avx512()) target.fmas_per_cycle = 1;
  return target;
}

Int usable_cores(const std::string& root) {
  const fs::path mounts = fs::path(root) / "sys/fs/cgroup";
  Int cores = std::min({cores_of_affinity(), quota_of(mounts), quota_of(mounts / "cpu")});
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
