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

/// Eight cores in two caches. CPUs n and n + 8 are the hyperthreads of one core.
Topology in_two_chiplets(const std::vector<Int>& cpus) {
  const fs::path root = fs::temp_directory_path() / text("tfc-topology-{}", getpid());
  for (Int cpu = 0; cpu < 16; ++cpu) {
    const fs::path folder = root / text("sys/devices/system/cpu/cpu{}", cpu);
    fs::create_directories(folder / "topology");
    fs::create_directories(folder / "cache/index3");
    write_text(folder / "topology/thread_siblings_list", text("{},{}\n", cpu % 8, cpu % 8 + 8));
    write_text(folder / "cache/index3/shared_cpu_list", cpu % 8 < 4 ? "0-3,8-11\n" : "4-7,12-15\n");
  }
  const Topology topology = Topology::read(cpus, root);
  fs::remove_all(root);
  return topology;
}

TEST(Topology, CountsTheHyperthreadsOfACoreOnce) {
  const Topology some = in_two_chiplets({1, 9, 11, 15});
  EXPECT_EQ(some.cpus, (std::vector<Topology::Cpu>{{1, 1, 0}, {9, 1, 0}, {11, 3, 0}, {15, 7, 4}}));
  EXPECT_EQ(some.core_count(), 3);
  EXPECT_EQ(some.l3_cache_count(), 2);
}

TEST(Topology, TakesAnUnknownCpuForACore) {
  const Topology unknown = in_two_chiplets({20, 21});
  EXPECT_EQ(unknown.core_count(), 2);
  EXPECT_EQ(unknown.l3_cache_count(), 1);
}

}  // namespace
}  // namespace tfc
