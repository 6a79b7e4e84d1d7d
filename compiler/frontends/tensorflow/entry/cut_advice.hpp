// Where to cut a model, so that what tfc cannot run is left to the user's program.
#pragma once

#include "compiler/frontends/tensorflow/control/lowerer.hpp"
#include "compiler/frontends/tensorflow/entry/ports.hpp"

namespace tfc::tf {

/// Whether the node is of an op or a dtype that no lowering takes.
bool is_foreign(const NodeDef& node);

/// The foreign nodes among `failed`, with the nodes that pass on their results or read from them a
/// dtype that tfc lacks.
std::set<Int> foreign_among(const Dependencies& dependencies, const Ints& failed);

/// The flags that compile what lies before and after the foreign ones among the `failed` nodes, or
/// why no cut can. Each of those comes after its sources.
std::string cut_advice(const Lowerer& lowerer, const Dependencies& dependencies, const Ints& failed,
                       const Ports& ports);

/// The flag that makes `tensor` an input, with a word for what the model does not tell of it.
std::string input_flag(const Model& model, TensorRef tensor);

/// Whether the tensor lies in a loop or a branch, where it can be no port.
bool is_enclosed(const Dependencies& dependencies, TensorRef tensor);

}  // namespace tfc::tf
