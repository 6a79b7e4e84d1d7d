// What the command says of a plan's precision and its error.
#pragma once

#include "compiler/compile.hpp"

namespace tfc {

/// The precision of the step's most reduced op.
Precision precision_of(const Entry& entry, const StoredStep& step);

/// The entry's convolutions and matrix products in `precision`.
Int product_count(const Entry& entry, Precision precision);

/// Lines on how much runs in `precision`, and on each output's error.
std::string precision_summary(const Entry& entry, Precision precision,
                              const PrecisionReport& report);

/// The same in one line.
std::string precision_note(const Entry& entry, Precision precision, const PrecisionReport& report);

/// For a model that comes quantized, which has no float32 form to measure an error against.
std::string quantized_model_summary(const Entry& entry);

/// Lines on how the weights are stored and what that saves, for `--weights asked`.
std::vector<std::string> weights_lines(const WeightsReport& report, WeightFormat asked);

/// A table of the steps, with their precisions and their shares of the error.
std::string error_table(const Entry& entry, const PrecisionReport& report);

}  // namespace tfc
