// Reads one NodeDef, as a Flex op of a .tflite file holds it.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// It has only its op and its attributes.
NodeDef parse_node(std::string_view serialized);

}  // namespace tfc::tf
