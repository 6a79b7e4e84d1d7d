// The time of each step of a plan.
#pragma once

#include "tools/arrays/runner.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

struct StepTime {
  const StoredStep* stored = nullptr;
  /// At the sizes of the last run.
  Step step;
  /// The kernel that ran, which need not be the plan's.
  std::string kernel;
  /// The median of the runs, with all of a loop's iterations.
  double ms = 0;

  double gflops() const { return ms > 0 ? step.flops() / ms / 1e6 : 0; }
};

struct Profile {
  const Entry* entry = nullptr;
  /// In the order of the entry's inputs.
  std::vector<Shape> input_shapes;
  /// One for each kernel step, in order.
  std::vector<StepTime> steps;
};

/// The result refers to the runner's plan.
Profile profile_of(Runner& runner, std::size_t runs);

/// For each main op, its steps and their time, with the slowest first. `times` is empty, or has one
/// for each kernel step.
Json totals_by_op(const Entry& entry, const std::vector<StepTime>& times);

/// Such as "image: 1x224x224x3, scale: scalar".
std::string input_shapes_text(const Profile& profile);

/// With the keys `shapes`, `steps` and `ops`.
Json profile_json(const Profile& profile);
/// A table of the steps, one of the totals by op, and the inputs' shapes.
std::string profile_text(const Profile& profile);

/// The runs and their steps in the Trace Event format, which Perfetto opens. Within a run the steps
/// are laid end to end, so one in a loop appears once, with the time of all its iterations.
Json trace_of(Executor& executor, std::size_t runs);

}  // namespace tfc
