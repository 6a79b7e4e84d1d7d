// What calibration keeps of a tensor: its extremes in each sample, and some of its pixels.
#pragma once

#include "compiler/contract/samples.hpp"
#include "compiler/precision/affine.hpp"

namespace tfc {

class Observation {
 public:
  /// The outputs that it adds to a graph, and is given after each run.
  static constexpr Int kOutputs = 4;

  /// Adds the outputs for `value` to its graph, which is to run `runs` times on so many samples.
  Observation(Expr value, Int runs, Int samples_per_run);
  /// Of a run that is not fitted, it notes only whether the tensor is finite.
  void add_run(std::span<const TensorBytes> outputs, bool is_fitted);
  /// Fills in the figures below. False if the tensor was not always finite, or never other than 0.
  bool finish();

  /// In all runs so far.
  bool is_finite() const { return is_finite_; }
  /// Whether some samples reach so much further than the rest that `finish` has left them out.
  bool has_outliers() const { return has_outliers_; }
  /// Whether some samples stay so far below the rest that the means say nothing of them.
  bool has_quiet_samples() const;

  Int channels() const { return channels_; }
  /// Rows of one value for each channel.
  std::span<const float> pixels() const { return pixels_; }
  std::span<const float> extremes() const { return extremes_; }
  /// The share of all values of a channel that a row of each kind stands for.
  double pixel_share() const;
  double extreme_share() const { return 1 / all_pixels_; }

  // For each channel. Its range holds 0.
  Reals lows;
  Reals highs;
  Reals means;
  Reals variances;
  /// The share of values that are not 0, which has a code of its own.
  Reals densities;

 private:
  /// The largest magnitude in each sample, in rising order.
  Reals sample_reaches() const;
  void drop_outliers();

  Int channels_;
  bool is_finite_ = true;
  bool has_outliers_ = false;
  double all_pixels_ = 0;
  std::vector<float> pixels_;
  /// For each sample, a row of its least values and one of its greatest.
  std::vector<float> extremes_;
};

}  // namespace tfc
