// What `tfc inspect` shows of a TensorFlow model.
#pragma once

#include "compiler/frontends/common/source_model.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

ModelDescription description_of(const Model& model);

}  // namespace tfc::tf
