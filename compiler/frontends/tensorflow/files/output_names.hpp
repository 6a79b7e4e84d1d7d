// In a function, a result is written as an output's name and a place within it.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/graph_def.pb.h"

namespace tfc::tf {

/// The results that make up one output of a node. There is one, unless the output is a list.
struct OutputResults {
  Int first = 0;
  Int count = 1;
};

/// The output's results, as TensorFlow numbers them. `definition` is the op's, or null if the file
/// lacks it. Nothing if the numbers cannot be known.
std::optional<OutputResults> results_of_output(const NodeDef& node, std::string_view output,
                                               const proto::OpDef* definition);

}  // namespace tfc::tf
