// A new core op or kernel needs a plan in this folder; keep_plan.py adds one.

#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "kernels/kernel.hpp"
#include "schema/plan_file.hpp"

namespace tfc::test {
namespace {

TEST(ReleasedPlans, UseEveryCoreOpAndKernel) {
  std::set<std::string> unused;
  for (const Kernel* kernel : all_kernels()) unused.emplace(kernel->name);
  for (const schema::Op op : schema::EnumValuesOp()) unused.insert(schema::EnumNameOp(op));
  // Views and the graph's loop are never a step's ops.
  for (const char* op : {"NONE", "Repeat", "Reshape", "Transpose"}) unused.erase(op);

  const auto folder = std::filesystem::path(TFC_RELEASED_PLANS).parent_path();
  for (const std::filesystem::path& path : std::filesystem::recursive_directory_iterator(folder)) {
    if (path.extension() != ".plan") continue;
    const StoredPlan plan = read_plan_file(MappedFile(path).bytes()).plan;
    for (const StoredStep* step : kernel_steps(plan.entries[0]->steps)) {
      unused.erase(step->kernel);
      for (const auto& operation : step->ops) unused.erase(schema::EnumNameOp(operation->op.type));
    }
  }
  EXPECT_EQ(unused, std::set<std::string>());
}

}  // namespace
}  // namespace tfc::test
