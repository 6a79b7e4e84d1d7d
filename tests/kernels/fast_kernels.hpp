// Compares fast kernels with the portable one: on each ISA, in plain, blocked and strided layouts,
// with guarded memory.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "tests/support/onednn.hpp"
#include "tests/support/step_trial.hpp"

namespace tfc::test {

/// Counts below, at and above those of a vector, a panel and a tile.
inline constexpr std::array<Int, 9> kChannels = {1, 3, 8, 15, 16, 17, 48, 64, 81};
inline constexpr std::array<Int, 6> kWidths = {1, 5, 6, 7, 15, 31};

inline Expr with_epilogue(TestGraph& g, Expr y) {
  return apply(Function::Relu, {y + g.weights({y.shape().back()}) + g.input(y.shape())});
}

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

  Kernels kernels_ = kernel_table(kAllKernels);
  std::map<std::string, Int> most_threads_;
  std::map<std::pair<std::string_view, const Kernel*>, Int> turns_;
};

}  // namespace tfc::test
