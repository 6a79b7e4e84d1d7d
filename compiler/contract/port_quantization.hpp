// What the integers of a quantized input or output stand for.
#pragma once

#include "schema/types.hpp"

namespace tfc {

/// An integer q stands for (q - zero_point) * scale.
struct PortQuantization {
  float scale = 0;
  Int zero_point = 0;
};

}  // namespace tfc
