// Ragged and sparse tensors, which a SavedModel passes as several plain ones.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/saved_model.pb.h"

namespace tfc::tf {

/// The port of a plain tensor, or one for each part of any other.
std::vector<SignaturePort> ports_for(const std::string& key, const proto::TensorInfo& info);

/// The plain tensors that a function passes for a Python value, in their order and with their
/// ports' names. None for a kind other than a plain, a ragged or a sparse tensor.
std::vector<proto::StructuredValue::TensorSpec> parts_of(const std::string& name,
                                                         const proto::StructuredValue& value);

}  // namespace tfc::tf
