// The JSON that the command prints.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>

namespace tfc {

using Json = nlohmann::ordered_json;

/// A model's names need not be UTF-8.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { std::cout << json_text(value, 2) << '\n'; }

}  // namespace tfc
