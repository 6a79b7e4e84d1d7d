// Runs one entry on its samples, or else on random inputs: to learn what its weights are multiplied
// by, and to measure the error of narrowing them.
#pragma once

#include "compiler/ir/named_graph.hpp"
#include "compiler/narrowing/weight_set.hpp"
#include "compiler/precision/trials.hpp"

namespace tfc {

/// Loads the plan of a graph that has had the passes which all variants share.
using GraphLoader = std::function<PlanRunner(Graph)>;

class EntryTrials {
 public:
  /// Adds to the weights' activations. The errors will be against `float32`, if there is one, and
  /// else against the entry as it is.
  EntryTrials(const NamedGraph& entry, const Graph* float32, const GraphLoader& load,
              WeightSet& weights);
  EntryTrials(const EntryTrials&) = delete;
  EntryTrials& operator=(const EntryTrials&) = delete;
  ~EntryTrials() = default;

  /// False if the model fails on random inputs.
  bool can_measure() const { return trials_.has_value(); }
  bool has_own_samples() const { return !random_.has_value(); }
  const SampleSet& samples() const { return set_.value(); }
  const Trials& trials() const { return trials_.value(); }

  /// Says in `report` what the errors were measured on, or why they were not.
  void describe(PrecisionReport& report) const;

 private:
  void run(const Graph& graph, const Samples& samples, const Graph* float32,
           const GraphLoader& load, WeightSet& weights);

  std::optional<Samples> random_;
  std::optional<SampleSet> set_;
  std::optional<Trials> trials_;
  std::string failure_;
};

}  // namespace tfc
