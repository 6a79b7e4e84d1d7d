#include "kernels/threads/topology.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc {
namespace {

namespace fs = std::filesystem;

/// The usable cores of a process with these `memberships`, given these files in /sys/fs/cgroup.
Int cores_given(const std::string& memberships, const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / text("tfc-cgroups-{}", getpid());
  const auto write = [&](const std::string& name, const std::string& content) {
    fs::create_directories((root / name).parent_path());
    write_text(root / name, content);
  };
  write("proc/self/cgroup", memberships);
  for (const auto& [name, content] : files) write("sys/fs/cgroup/" + name, content);
  const Int cores = usable_cores(root);
  fs::remove_all(root);
  return cores;
}

std::map<std::string, std::string> first_version(const std::string& group, const char* quota) {
  return {{group + "/cpu.cfs_quota_us", quota},
          {group + "/cpu.cfs_period_us", "100000\n"},
          {group + "/leaf/tasks", ""}};
}

TEST(UsableCores, AreCappedByAQuotaOfEitherVersion) {
  const Int all = cores_given("0::/\n", {});
  if (all == 1) GTEST_SKIP() << "there is only one core";
  EXPECT_EQ(cores_given("0::/a/b\n", {{"a/cpu.max", "50000 100000"}, {"a/b/cpu.max", "max 1"}}), 1);
  EXPECT_EQ(cores_given("0::/b\n", {{"a/cpu.max", "50000 100000"}, {"b/cpu.max", "max 1"}}), all);

  const std::string memberships = "5:cpuset:/other\n4:cpu,cpuacct:/slice/leaf\n0::/\n";
  EXPECT_EQ(cores_given(memberships, first_version("cpu,cpuacct/slice", "100000\n")), 1);
  EXPECT_EQ(cores_given(memberships, first_version("cpu/slice", "100000\n")), 1);
  EXPECT_EQ(cores_given(memberships, first_version("cpu,cpuacct/slice", "150000\n")), 2);
  EXPECT_EQ(cores_given(memberships, first_version("cpu,cpuacct/slice", "-1\n")), all);
  // In a container, whose own group is the root.
  EXPECT_EQ(cores_given("4:cpu:/docker/id/inner\n", first_version("cpu/inner", "100000\n")), 1);
}

}  // namespace
}  // namespace tfc
