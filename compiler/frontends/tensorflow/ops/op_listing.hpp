// The table of supported ops as `tfc ops` prints it.
#pragma once

#include <string>

namespace tfc::tf {

std::string op_table_markdown();

}  // namespace tfc::tf
