// A new core op, kernel or feature needs a plan in this folder; keep_plan.py adds one.

#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "kernels/machine/stored_target.hpp"
#include "runtime/load/loaded_plan.hpp"
#include "runtime/load/upgrade.hpp"

namespace tfc::test {
namespace {

std::vector<std::string> kept_plans() {
  std::vector<std::string> paths;
  for (const std::filesystem::path& path :
       std::filesystem::recursive_directory_iterator(TFC_RELEASED_PLANS)) {
    if (path.extension() == ".plan") paths.push_back(path);
  }
  return paths;
}

TEST(ReleasedPlans, KeepTheirKernelsWhateverTheCaches) {
  for (const std::string& path : kept_plans()) {
    for (const Int l2_bytes : {Int{0}, Int{4} << 10, Int{256} << 10, Int{4} << 20}) {
      const MappedFile file(path);
      PlanContents contents = read_plan_file(file.bytes());
      upgrade(contents.plan);
      Target target = target_of(contents.plan);
      target.l2_bytes = l2_bytes;
      if (l2_bytes > 0) store_target(target, contents.plan);
      const LoadedPlan plan(std::move(contents), nullptr, {.will_run = false});
      for (const Instruction& instruction : plan.entries()[0].instructions) {
        if (instruction.kind != Instruction::Kind::kRun) continue;
        EXPECT_EQ(instruction.kernel->name, instruction.step->kernel) << path << ", " << l2_bytes;
      }
    }
  }
}

TEST(ReleasedPlans, UseEveryCoreOpAndKernel) {
  std::set<std::string> unused;
  for (const Kernel* kernel : kernel_table(OnednnPolicy::kAlways)) unused.emplace(kernel->name);
  for (const schema::Op op : schema::EnumValuesOp()) unused.insert(schema::EnumNameOp(op));
  // Views and the graph's loop are never a step's ops.
  for (const char* op : {"NONE", "Repeat", "Reshape", "Transpose"}) unused.erase(op);

  for (const std::string& path : kept_plans()) {
    const StoredPlan plan = read_plan_file(MappedFile(path).bytes()).plan;
    for (const StoredStep* step : kernel_steps(plan.entries[0]->steps)) {
      unused.erase(step->kernel);
      for (const auto& operation : step->ops) unused.erase(schema::EnumNameOp(operation->op.type));
    }
  }
  EXPECT_EQ(unused, std::set<std::string>());
}

TEST(ReleasedPlans, UseEveryFeature) {
  std::set<std::string> unused(kKnownFeatures.begin(), kKnownFeatures.end());
  for (const std::string& path : kept_plans()) {
    const StoredPlan plan = read_plan_file(MappedFile(path).bytes()).plan;
    for (const std::string& feature : plan.features) unused.erase(feature);
  }
  EXPECT_EQ(unused, std::set<std::string>());
}

}  // namespace
}  // namespace tfc::test
