// What a model's file says of a tensor, with no need to compute it.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// The tensor's dtype, from the definition of its op or from the nodes that read it. It never
/// guesses.
std::optional<DataType> declared_dtype(const Model& model, TensorRef tensor);
PartialShape declared_shape(const Model& model, TensorRef tensor);

}  // namespace tfc::tf
