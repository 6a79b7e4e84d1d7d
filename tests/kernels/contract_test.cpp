// What the contract asks of every kernel, whatever it computes.

#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "kernels/machine/host.hpp"
#include "kernels/machine/stored_target.hpp"
#include "runtime/load/stored_step.hpp"
#include "runtime/load/upgrade.hpp"
#include "support/file.hpp"
#include "tests/kernels/heap_watch.hpp"
#include "tests/support/onednn.hpp"

namespace tfc::test {
namespace {

TEST(Kernels, HaveNamesThatTellTheirFlags) {
  Kernels kernels = kernel_table(kAllKernels);
  kernels.push_back(&portable_kernel());
  for (const Kernel* kernel : kernels) {
    EXPECT_EQ(is_onednn_name(kernel->name), kernel->is_onednn) << kernel->name;
    EXPECT_EQ(is_winograd_name(kernel->name), kernel->is_winograd) << kernel->name;
  }
}

TEST(HeapWatch, SeesAKernelThatAllocates) {
  Kernel wasteful = portable_kernel();
  wasteful.prepare = [](const Step& /*step*/, const Ints& /*settings*/, const Target& /*target*/) {
    return Routine{.run = [kept = std::make_shared<Int>()](const Call& /*call*/) {}};
  };
  const Step step = single_op_step(Copy{}, Vector<Type>{Type{DType::F32, Shape{4}}});
  EXPECT_EQ(heap_calls_to_prepare(step, {.kernel = &wasteful}, {}), 1);
}

// The released plans hold every core op and every kernel.
TEST(Kernels, PrepareWithoutTheHeap) {
  const Kernels kernels = kernel_table(OnednnPolicy::kNever);
  std::set<const Kernel*> prepared;
  for (const std::filesystem::path& path :
       std::filesystem::recursive_directory_iterator(TFC_RELEASED_PLANS)) {
    if (path.extension() != ".plan") continue;
    StoredPlan plan = read_plan_file(MappedFile(path).bytes()).plan;
    upgrade(plan);
    // They are for x86, but their steps suit any architecture.
    Target target = target_of(plan);
    if (target.isa.architecture != host_isa().architecture) target.isa = host_isa();
    for (const StoredStep* stored : kernel_steps(plan.entries[0]->steps)) {
      const std::optional<Step> step = UnpackedStep(*plan.entries[0], *stored).example();
      // The runtime measures by itself.
      if (!step || step->ops[0].op.is<Measure>()) continue;
      for (const Choice& choice : choices_for(*step, target, kernels)) {
        prepared.insert(choice.kernel);
        EXPECT_EQ(heap_calls_to_prepare(*step, choice, target), 0)
            << choice.kernel->name << " " << step->name() << " in " << path;
      }
    }
  }
  // The portable kernel counts too, but only x86 has pipes for paired products.
  EXPECT_EQ(prepared.size(), kernels.size() + (host_architecture() == Architecture::kX86 ? 1 : 0));
}

}  // namespace
}  // namespace tfc::test
