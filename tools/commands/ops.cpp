#include <iostream>

#include "compiler/frontends/frontend.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {

void ops_command() { std::cout << supported_ops_markdown(); }

}  // namespace tfc
