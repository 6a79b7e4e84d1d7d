#include "kernels/threads/topology.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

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

}  // namespace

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

}  // namespace tfc
