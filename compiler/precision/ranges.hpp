// Chooses a tensor's quantization for the least error in what is computed from it.
#pragma once

#include "compiler/precision/filter.hpp"
#include "compiler/precision/observation.hpp"
#include "compiler/precision/quantization.hpp"

namespace tfc {

/// A product that reads the tensor as its channels from `first_channel` on.
struct Consumer {
  FilterShape filter;
  std::span<const float> weights;
  Int first_channel = 0;
};

struct Calibration {
  Quantization quantization;
  /// Whether each row should take its range at run time, with the quantization's scales in
  /// proportion.
  bool prefers_rows = false;
  /// The channels' means, which the readers' biases are corrected for.
  Reals means;
  /// An estimate of what quantizing it, and its consumers' weights, does to their results.
  double error = 0;
};

Calibration calibrate(const Observation& observed, std::span<const Consumer> consumers,
                      bool has_other_readers);

}  // namespace tfc
