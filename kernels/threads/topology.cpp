#include "kernels/threads/topology.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "kernels/threads/affinity.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;

/// The CPU quota of one cgroup, version 2 or 1, in whole cores.
Int quota_of(const fs::path& group) {
  Int quota = 0;
  Int period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : kMostCores;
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

/// For each of `cpus`, the first CPU of the list in its `file`, which reads like "0-7,64-71". One
/// file is read for all the CPUs that it lists.
std::map<Int, Int> groups_of(std::span<const Int> cpus, const fs::path& folder, const char* file) {
  std::map<Int, Int> groups;
  for (const Int cpu : cpus) {
    if (groups.contains(cpu)) continue;
    std::ifstream list(folder / text("cpu{}", cpu) / file);
    Int group = -1;
    for (Int first = 0; list >> first; list.ignore()) {
      Int last = first;
      if (list.peek() == '-') list.ignore() >> last;
      if (group < 0) group = first;
      for (const Int member : cpus) {
        if (first <= member && member <= last) groups[member] = group;
      }
    }
  }
  return groups;
}

Int count_distinct(std::span<const Topology::Cpu> cpus, Int Topology::Cpu::* group) {
  std::set<Int> groups;
  for (const Topology::Cpu& cpu : cpus) groups.insert(cpu.*group);
  return std::ssize(groups);
}

}  // namespace

Topology Topology::read(std::span<const Int> numbers, const std::string& root) {
  const fs::path folder = fs::path(root) / "sys/devices/system/cpu";
  std::map<Int, Int> cores = groups_of(numbers, folder, "topology/thread_siblings_list");
  std::map<Int, Int> caches = groups_of(numbers, folder, "cache/index3/shared_cpu_list");
  Topology topology;
  for (const Int number : numbers) {
    topology.cpus.push_back({.number = number,
                             .core = cores.contains(number) ? cores[number] : number,
                             .l3_cache = caches[number]});
  }
  return topology;
}

Topology Topology::of_this_thread() { return read(Affinity().cpus()); }

Int Topology::core_count() const { return count_distinct(cpus, &Cpu::core); }

Int Topology::l3_cache_count() const { return count_distinct(cpus, &Cpu::l3_cache); }

Int usable_cores(const std::string& root) {
  const fs::path mounts = fs::path(root) / "sys/fs/cgroup";
  const Int allowed = std::clamp<Int>(Affinity().count(), 1, kMostCores);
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

Int physical_cores() {
  return std::clamp<Int>(Topology::of_this_thread().core_count(), 1, usable_cores());
}

}  // namespace tfc
