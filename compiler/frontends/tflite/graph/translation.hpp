// Turns a .tflite file into the flat graph that TensorFlow's importer cuts and lowers.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

/// Each signature's subgraph is inlined, with those that it calls. A file with no signature gets
/// one, whose keys are its tensors' names.
tf::Model translate(const std::shared_ptr<const File>& file);

}  // namespace tfc::tflite
