// Guesses the outputs of a graph that has no signature.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// The results of the graph's nodes that nothing reads and that compute something.
std::vector<TensorRef> likely_outputs(const Model& model);

}  // namespace tfc::tf
