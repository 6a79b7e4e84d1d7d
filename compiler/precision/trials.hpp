// Runs plans on the samples, and compares their outputs with those of float32.
#pragma once

#include <map>

#include "compiler/contract/precision_report.hpp"
#include "compiler/precision/sample_set.hpp"

namespace tfc {

struct TrialErrors {
  std::vector<OutputError> outputs;
  /// For each sample that was tried, the largest error of an output.
  std::vector<double> samples;

  /// Of the outputs.
  double largest() const;
};

/// The errors to report. Other inputs do no better than the searched samples, even if those that
/// are tested happen to.
std::vector<OutputError> stated_errors(const TrialErrors& searched, const TrialErrors& tested);

/// The few samples with the largest errors, apart from the tenth that may exceed the limit.
Ints deciding_samples(const Ints& samples, const std::vector<double>& errors);

/// The mean square of the samples' errors.
double noise_of(const TrialErrors& errors);

class Trials {
 public:
  Trials(const Graph& graph, const SampleSet& samples);

  /// Some of the fitted samples, on which layers are chosen.
  const Ints& searched() const { return searched_; }
  /// The samples that are set aside, or if there are none the fitted ones.
  const Ints& tested() const { return tested_; }

  /// Says in `report` how many samples there are of each kind.
  void describe(PrecisionReport& report) const;

  /// Is shown the outputs of a run beyond the graph's own.
  using Observer =
      std::function<void(const SampleBatch&, bool is_fitted, std::span<const TensorBytes> outputs)>;

  /// Runs a float32 plan on the samples. `progress` is told the share that is done.
  void take_reference(const PlanRunner& plan, const Observer& observe,
                      const std::function<void(double)>& progress);

  /// `samples` are among the searched or the tested, and in rising order. One that the plan fails
  /// on has an infinite error.
  TrialErrors errors(const PlanRunner& plan, const Ints& samples, Bytes switches = {}) const;

 private:
  struct Output {
    std::string name;
    DType dtype = DType::F32;
    /// The length of its rows if they are class scores, and else 0.
    Int classes = 0;
    /// What float32 gives, by sample.
    std::map<Int, std::vector<std::byte>> expected;
  };

  void keep_reference(const SampleBatch& batch, std::span<const TensorBytes> results);

  const SampleSet* samples_;
  std::vector<Output> outputs_;
  Ints searched_;
  Ints tested_;
};

}  // namespace tfc
