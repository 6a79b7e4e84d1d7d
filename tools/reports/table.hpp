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

/// Such as "scale 0.5, zero point 128".
std::string quantization_text(float scale, Int zero_point);

}  // namespace tfc
