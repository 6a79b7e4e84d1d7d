// What reducing an entry's precision has done to it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

struct OutputError {
  std::string name;
  /// The RMS of its difference from float32 over its own RMS. For integers, the share that differ.
  double error = 0;
  bool is_float = true;
  /// For class scores, the share of samples whose best class is that of float32.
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
  /// Whether it went back to float32 for the sake of the error.
  bool is_promoted = false;
};

struct PrecisionReport {
  Int fitted_samples = 0;
  /// Those that the outputs' errors are from. Unless there are very few, none of them was fitted.
  Int tested_samples = 0;
  bool tests_fitted_samples = false;
  std::vector<OutputError> outputs;
  std::vector<ErrorSource> sources;
};

}  // namespace tfc
