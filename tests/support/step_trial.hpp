// Runs one step on one kernel, for the kernels' tests and microbenchmarks.
#pragma once

#include <functional>

#include "kernels/contract/kernel.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "tests/support/guarded_memory.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/arrays/array.hpp"

namespace tfc::test {

using Build = std::function<Exprs(TestGraph&)>;

/// Draws what an input or a constant holds.
using Contents = std::function<Array(const Type&, std::mt19937&)>;

/// All the ops that `build` makes as one step, with its views absorbed into layouts.
Step step_of(const Build& build);

/// The step's tensors hold values that depend only on their numbers and types.
class StepTrial {
 public:
  StepTrial(const Step& step, const Choice& choice, const Target& target, ThreadPool pool = {},
            const Contents& contents = random_array);

  /// Moves `input` into the result's memory, which the step then overwrites.
  void overwrite(Int input);
  void run() const { routine_.run(addresses_); }
  Array output(Int tensor) const;
  /// Whether the canaries, the inputs and the gaps of strided outputs are as they were, and the
  /// padding of blocked outputs is zero.
  bool stayed_in_bounds() const;

 private:
  StepTrial(const Step& step, const Offer& offer, const Routine& routine, ThreadPool pool,
            const Contents& contents);

  Step step_;
  GuardedMemory scratch_;
  LoneRoutine routine_;
  std::vector<GuardedMemory> memory_;
  std::vector<std::byte*> addresses_;
  std::vector<std::vector<std::byte>> before_;
};

}  // namespace tfc::test
