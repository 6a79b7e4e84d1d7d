#include <iostream>

#include "compiler/frontends/frontend.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {

void ops_command(bool lists_tflite, bool lists_keras) {
  std::cout << (lists_tflite  ? supported_tflite_ops_markdown()
                : lists_keras ? supported_layers_markdown()
                              : supported_ops_markdown());
}

}  // namespace tfc
