// Stores the weights and the tables of all entries in 16, 8 or 4 bits. docs/weights.md describes
// the whole.
#pragma once

#include "compiler/contract/precision_report.hpp"
#include "compiler/narrowing/entry_trials.hpp"

namespace tfc {

/// What it takes to measure the error. With no `load`, nothing is measured.
struct NarrowingTrials {
  GraphLoader load;
  /// An entry's graph in float32, by its number. Only if the precision is reduced.
  std::function<Graph(Int)> float32;
};

/// False if there is sure to be no weight to round. The entries may be as they were imported.
bool may_round_weights(std::span<const NamedGraph> entries, const CompileOptions& options);

/// Rounds the weights as the options ask, in entries that have had the shared passes. If it changes
/// any, `reports` gets one for each entry, with the error of the whole.
WeightsReport round_weights(std::span<NamedGraph> entries, const CompileOptions& options,
                            const NarrowingTrials& trials, std::vector<PrecisionReport>& reports);

/// Lets kernels read those weights narrow which one of `halves` holds exactly, or integers in a
/// model that came with quantized weights. Returns the dtypes in which the file may store weights
/// that the loader widens.
std::set<DType> keep_weights_narrow(std::span<NamedGraph> entries, const CompileOptions& options,
                                    const std::set<DType>& halves);

}  // namespace tfc
