// The back end's own settings in a model's configuration.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace tfc::triton {

/// The `parameters` of a config.pbtxt. A count of 0 is the runtime's default.
struct Parameters {
  std::string entry;
  std::string max_isa;
  std::size_t threads = 0;
  std::size_t max_iterations = 0;
  std::size_t cache_bytes = 0;
  /// The user's word, in place of the compiler's.
  std::optional<bool> independent_rows;
};

Parameters parameters_of(const nlohmann::json& config);

}  // namespace tfc::triton
