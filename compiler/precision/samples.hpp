// Samples of a model's inputs, and how the compiler runs plans on them without knowing the runtime.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <map>
#include "schema/types.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"

namespace tfc {

struct CompiledPlan;

struct Samples {
  Int count = 0;
  /// For each of the entry's inputs, its values in all samples, one after another.
  std::vector<std::shared_ptr<const Buffer>> inputs;
  /// By the number of each input that is ranged, its shape in each sample.
  std::map<Int, std::vector<Shape>> shapes;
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
