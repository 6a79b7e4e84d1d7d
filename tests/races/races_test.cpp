// Every kernel on a team of many threads, for ThreadSanitizer. That sees the team, the queues and
// the kernels' C++, but not what generated code reads and writes.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <latch>
#include <ranges>
#include <set>

#include "kernels/machine/host.hpp"
#include "kernels/machine/stored_target.hpp"
#include "runtime/load/upgrade.hpp"
#include "runtime/run/executor.hpp"

namespace tfc::test {
namespace {

/// A kept plan's steps are too small to ask for many threads, so here they are told to. Null if
/// this CPU cannot run the plan.
std::shared_ptr<const LoadedPlan> spread_over(Int threads, const std::string& path) {
  const auto file = std::make_shared<MappedFile>(path);
  PlanContents contents = read_plan_file(file->bytes());
  upgrade(contents.plan);
  if (!host_has(target_of(contents.plan).isa)) return nullptr;
  for (const StoredStep* step : kernel_steps(contents.plan.entries[0]->steps)) {
    if (step->most_threads > 0) const_cast<StoredStep*>(step)->most_threads = kMaxThreads;
  }
  return std::make_shared<LoadedPlan>(std::move(contents), file,
                                      LoadOptions{.threads = threads, .allows_onednn = false});
}

bool has_fixed_ports(const Entry& entry) {
  const auto is_ranged = [](const auto& port) { return has_tags(port->shape); };
  return std::ranges::none_of(entry.inputs, is_ranged) &&
         std::ranges::none_of(entry.outputs, is_ranged);
}

/// All the float32 outputs of a second run. Other inputs than float32 are zeros. Nothing if a run
/// refuses those.
std::optional<std::vector<float>> floats_from(const std::shared_ptr<const LoadedPlan>& plan) {
  Executor executor(plan, {.max_iterations = 100});
  std::vector<Buffer> buffers;
  std::vector<std::span<float>> outputs;
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (Int index = 0; const auto& port : executor.ports(kind)) {
      const Int count = product(port->shape);
      const Int element_bytes =
          port->dtype == DType::String ? sizeof(PortString) : size_of(port->dtype);
      const Buffer& buffer = buffers.emplace_back(count * element_bytes);
      std::ranges::fill(buffer.bytes(), std::byte{0});
      executor.bind(kind, index++, buffer.data(), port->dtype, count);
      if (port->dtype != DType::F32) continue;
      for (float angle = 0; float& value : buffer.as<float>()) value = std::sin(++angle);
      if (kind == PortKind::kOutput) outputs.push_back(buffer.as<float>());
    }
  }
  if (executor.try_run() || executor.try_run()) return std::nullopt;
  return std::vector(std::from_range, std::views::join(outputs));
}

bool is_about(float value, float expected) {
  return value == expected || (std::isnan(value) && std::isnan(expected)) ||
         std::abs(value - expected) <= 1e-4F * (1 + std::abs(expected));
}

TEST(ManyThreads, GiveWhatOneDoesWithEveryKernel) {
  std::set<std::string_view> never_shared;
  for (const Kernel* kernel : kernel_table(OnednnPolicy::kNever)) never_shared.insert(kernel->name);
  never_shared.insert(portable_kernel().name);
  // No other CPU loads the variant that has this kernel.
  if (!host_has(kZen5Isa)) never_shared.erase("jit.winograd_matmul");
  for (const std::filesystem::path& path :
       std::filesystem::recursive_directory_iterator(TFC_RELEASED_PLANS)) {
    if (path.extension() != ".plan") continue;
    const auto alone = spread_over(1, path);
    if (!alone || !has_fixed_ports(*alone->entries()[0].entry)) continue;
    const auto expected = floats_from(alone);
    if (!expected) continue;
    for (const Int threads : {5, 32}) {
      const auto plan = spread_over(threads, path);
      EXPECT_TRUE(std::ranges::equal(floats_from(plan).value(), *expected, is_about))
          << path << " on " << threads;
      for (const Instruction& instruction : plan->entries()[0].instructions) {
        if (instruction.routine.threads > 1) never_shared.erase(instruction.kernel->name);
      }
    }
  }
  EXPECT_EQ(never_shared, std::set<std::string_view>());
}

TEST(ThreadSanitizer, ReportsARaceWithinATeam) {
  const auto race = [] {
    Team team(2);
    // It holds the caller, so that the other call is the worker's.
    std::latch both(2);
    volatile Int shared = 0;
    team.run(2, [&](Int thread) {
      both.arrive_and_wait();
      for (int turn = 0; turn < 1000; ++turn) shared = thread;
    });
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(race(), "ThreadSanitizer: data race");
}

}  // namespace
}  // namespace tfc::test
