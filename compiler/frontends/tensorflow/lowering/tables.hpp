// Lookup tables. The scope keeps each as a few variables.
#pragma once

#include <array>
#include <string>

namespace tfc::tf {

/// The names of the table's keys, of its values, and of its markers. Only a dense table has
/// markers: the two keys that stand in its empty and its deleted buckets.
inline std::array<std::string, 3> variables_of_table(const std::string& table) {
  return {table + " keys", table + " values", table + " markers"};
}

}  // namespace tfc::tf
