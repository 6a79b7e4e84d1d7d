// Lookup tables with integer keys. The scope keeps each as two variables.
#pragma once

#include <array>
#include <string>

namespace tfc::tf {

/// The names of the table's keys and of its values.
inline std::array<std::string, 2> variables_of_table(const std::string& table) {
  return {table + " keys", table + " values"};
}

}  // namespace tfc::tf
