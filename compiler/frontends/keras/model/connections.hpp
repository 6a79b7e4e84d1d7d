// Says which results each call of a model's layers reads. Keras 2 and 3 each spell that their way.
#pragma once

#include "compiler/frontends/keras/files/release.hpp"
#include "compiler/frontends/keras/layers/layer.hpp"

namespace tfc::keras {

/// The model's first part is its input.
void connect_in_sequence(Layer& model);
/// `calls` has the inbound_nodes of each of the model's parts. The references are checked.
void connect_as_graph(Layer& model, const std::vector<Json>& calls, const Json& inputs,
                      const Json& outputs, Release release);

}  // namespace tfc::keras
