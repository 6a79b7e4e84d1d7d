#include <iostream>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {

void ops_command() { std::cout << tf::op_table_markdown(); }

}  // namespace tfc
