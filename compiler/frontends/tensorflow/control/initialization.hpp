// Runs the ops with which a model initializes itself, by lowering them on constants.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// What they leave in a variable or a table becomes its node's inputs. One that an op would change
/// which cannot be run gets a fault, and that matters only if an output needs it.
void run_init_ops(Model& model, const std::vector<TensorRef>& ops);

/// A frozen graph has no init op, so this runs the nodes that fill its tables.
void fill_tables(Model& model);

}  // namespace tfc::tf
