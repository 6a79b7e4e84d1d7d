// Samples of a model's inputs, and how the compiler runs plans on them without knowing the runtime.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "schema/types.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"

namespace tfc {

struct CompiledPlan;

/// The inputs of some runs of an entry.
struct Samples {
  Int runs = 0;
  /// For each of the entry's inputs, its values in all runs, one after another.
  std::vector<std::shared_ptr<const Buffer>> inputs;
  /// By the number of each input that is ranged, its shape in each run.
  std::map<Int, std::vector<Shape>> shapes;
  /// So many rows of the last run only repeat earlier ones, to fill its batch.
  Int filling_rows = 0;
  /// Besides the first, the runs that start from the initial state.
  std::set<Int> sequence_starts;
};

struct TensorBytes {
  Shape shape;
  Bytes bytes;
};

/// A loaded plan of one entry.
struct PlanRunner {
  /// From inputs to outputs, which last until the next run.
  std::function<std::vector<TensorBytes>(const std::vector<TensorBytes>&)> run;
  /// Empty if it has no state.
  std::function<void()> reset_state;
};

using PlanLoader = std::function<PlanRunner(CompiledPlan)>;

}  // namespace tfc
