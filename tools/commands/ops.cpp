#include <iostream>

#include "compiler/frontends/frontend.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {

void ops_command(bool lists_tflite) {
  std::cout << (lists_tflite ? supported_tflite_ops_markdown() : supported_ops_markdown());
}

}  // namespace tfc
