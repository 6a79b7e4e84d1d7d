// The two halves of `tfc inspect`.
#pragma once

#include "tools/commands/commands.hpp"

namespace tfc {

void inspect_model(const InspectArguments& arguments);
void inspect_plan(const InspectArguments& arguments, Bytes file);

}  // namespace tfc
