// What the integers of a quantized input or output stand for.
#pragma once

#include <map>
#include <string>

#include "schema/types.hpp"

namespace tfc {

/// An integer q stands for (q - zero_point) * scale.
struct PortQuantization {
  float scale = 0;
  Int zero_point = 0;
};

/// Those of an entry's ports that are quantized, by name.
struct QuantizedPorts {
  std::map<std::string, PortQuantization> inputs;
  std::map<std::string, PortQuantization> outputs;
};

}  // namespace tfc
