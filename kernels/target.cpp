#include "kernels/target.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <unistd.h>
#include <xbyak/xbyak_util.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/failure.hpp"

namespace tfc {
namespace {

bool includes(dnnl_cpu_isa_t isa, dnnl_cpu_isa_t part) { return (isa & part) == part; }

/// Zen 4 runs a 512-bit instruction as two halves.
bool halves_avx512() {
  constexpr int kZen4Family = 0x19;
  static const Xbyak::util::Cpu kCpu;
  return kCpu.has(Xbyak::util::Cpu::tAMD) && kCpu.displayFamily == kZen4Family;
}

/// The CPU quota of one cgroup, version 2 or 1, in whole cores; `otherwise` if it has none.
Int quota_of(const std::filesystem::path& group, Int otherwise) {
  Int quota = 0;
  Int period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : otherwise;
}

}  // namespace

std::string_view name_of(Isa isa) { return isa == Isa::kAvx512 ? "avx512" : "avx2"; }

Isa host_isa() {
  const dnnl_cpu_isa_t isa = dnnl_get_effective_cpu_isa();
  if (includes(isa, dnnl_cpu_isa_avx512_core)) return Isa::kAvx512;
  if (includes(isa, dnnl_cpu_isa_avx2)) return Isa::kAvx2;
  fail(Cause::kWrongCpu, "tfc needs a CPU with AVX2");
}

Target host_target(Isa isa, Int threads) {
  if (isa > host_isa()) {
    fail(Cause::kWrongCpu, "this CPU has {} but not {}; compile with --isa {}", name_of(host_isa()),
         name_of(isa), name_of(host_isa()));
  }
  Target target{.isa = isa, .threads = threads};
  if (const Int bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  if (isa == Isa::kAvx512 && halves_avx512()) target.fmas_per_cycle = 1;
  return target;
}

void cap_isa(Isa isa) {
  if (isa == Isa::kAvx2) dnnl_set_max_cpu_isa(dnnl_cpu_isa_avx2);
}

Int usable_cores() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  Int cores = omp_get_num_procs();
  cores = std::min({cores, quota_of(root, cores), quota_of(root / "cpu", cores)});
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4); !group.empty() && group.is_relative();
         group = group.parent_path()) {
      cores = std::min(cores, quota_of(root / group, cores));
    }
  }
  return cores;
}

}  // namespace tfc
