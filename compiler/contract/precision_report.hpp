// What reducing an entry's precision has done to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

struct OutputError {
  std::string name;
  /// What nine inputs in ten stay within: see sample_error.hpp.
  double error = 0;
  /// Of any one sample.
  double worst = 0;
  bool is_float = true;
  /// For class scores, the share of rows whose best class is that of float32.
  std::optional<double> agreement;
};

/// A product in reduced precision, or a tensor that is kept so for other readers too.
struct ErrorSource {
  /// The model's node.
  std::string node;
  bool is_product = true;
  /// An estimate, as a share of the RMS of its own result.
  double own_error = 0;
  /// The largest error of an output if only this is reduced. It is measured where that is needed.
  std::optional<double> effect;
  /// Whether the layer went back to float32 for the sake of the error.
  bool is_promoted = false;
};

struct PrecisionReport {
  Int fitted_samples = 0;
  /// The samples that the errors were measured on. None of them was fitted, unless there are very
  /// few and the error has no limit.
  Int tested_samples = 0;
  bool tests_fitted_samples = false;
  /// Whether the samples are random inputs, since the user gave none.
  bool has_random_samples = false;
  /// If the model fails on those, why.
  std::string failure_on_random;
  std::vector<OutputError> outputs;
  std::vector<ErrorSource> sources;
  /// The largest error of an output before any layer went back to float32.
  double first_error = 0;
  /// The model's nodes that stay in float32 because the options name them.
  std::vector<std::string> kept;
  /// The products that stay in float32 because they feed a logarithm, a root or a divisor.
  std::vector<std::string> singular;
  /// The products that stay in float32 because the model brings them a NaN or an infinity on finite
  /// samples.
  std::vector<std::string> not_finite;
  /// The numbers of the samples in the first run that did so lie within this.
  Interval not_finite_samples;
  /// The nodes whose inputs have outliers that their ranges leave out.
  std::vector<std::string> with_outliers;
  /// The share of the products' multiply-adds that is reduced.
  double reduced_work = 0;
};

}  // namespace tfc
