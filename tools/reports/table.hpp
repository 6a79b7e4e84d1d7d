// Columns of text, and the figures in them.
#pragma once

#include <string>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

using Row = std::vector<std::string>;

/// The rows as lines, with their columns aligned.
std::string aligned(const std::vector<Row>& rows);

/// Such as "12.3 MB".
std::string size_text(Int bytes);

}  // namespace tfc
