#include "tools/reports/table.hpp"

#include <algorithm>

#include "support/failure.hpp"

namespace tfc {

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (Row row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) row[i].resize(widths[i], ' ');
    lines += join(row, "  ") + "\n";
  }
  return lines;
}

std::string size_text(Int bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? text("{:.1f} kB", size / 1e3) : text("{:.1f} MB", size / 1e6);
}

std::string quantization_text(float scale, Int zero_point) {
  return text("scale {}, zero point {}", scale, zero_point);
}

}  // namespace tfc
