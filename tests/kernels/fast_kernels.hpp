// Compares fast kernels with the portable one: on each ISA, in plain, blocked and strided layouts,
// with guarded memory.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "tests/support/step_trial.hpp"

namespace tfc::test {

class FastKernels : public testing::Test {
 protected:
  /// Checks every kernel that offers to run what `build` makes. Integers must be equal.
  void check(const Build& build, const Contents& contents = random_array,
             const std::vector<Isa>& isas = host_isas());
  /// The same in the plain layout, on as many threads as a server has. Returns the kernels' names.
  std::set<std::string_view> check_on_many_threads(const Build& build,
                                                   const Contents& contents = random_array,
                                                   const std::vector<Isa>& isas = host_isas());
  void expect_checked(std::initializer_list<std::string> kernels) const;

 private:
  void compare(const Step& step, const Choice& choice, const Target& target,
               const Contents& contents, const StepTrial& oracle);

  Kernels kernels_ = kernel_table(OnednnPolicy::kAlways);
  std::map<std::string, Int> most_threads_;
  std::map<std::pair<std::string_view, const Kernel*>, Int> turns_;
};

}  // namespace tfc::test
