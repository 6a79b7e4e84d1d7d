// The values of flags, as people type them. A value that makes no sense throws a Failure.
#pragma once

#include <string>

#include "schema/types.hpp"

namespace tfc {

struct Assignment {
  std::string name;
  std::string value;
};

/// NAME=VALUE.
Assignment parse_assignment(const std::string& written);

/// 1x224x224x3, 1,224,224,3, [1, 224, 224, 3], (1, 224, 224, 3), or scalar.
Shape parse_shape(const std::string& written);

}  // namespace tfc
