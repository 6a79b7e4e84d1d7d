#include "triton/parameters.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "support/failure.hpp"
#include "triton/server.hpp"

namespace tfc::triton {
namespace {

std::size_t positive_count(const std::string& key, const std::string& value) {
  std::size_t count = 0;
  const char* const end = value.data() + value.size();
  const std::from_chars_result read = std::from_chars(value.data(), end, count);
  require(read.ec == std::errc() && read.ptr == end && count > 0,
          "parameter '{}' is '{}', which is not a positive number", key, value);
  return count;
}

bool truth(const std::string& key, const std::string& value) {
  require(value == "true" || value == "false", "parameter '{}' is '{}'; write true or false", key,
          value);
  return value == "true";
}

int instance_count(const nlohmann::json& config) {
  int count = 0;
  for (const nlohmann::json& group : config.at("instance_group")) {
    // A group of the kind GPU has its count for each GPU.
    const int gpus = static_cast<int>(group.value("gpus", nlohmann::json::array()).size());
    count += group.value("count", 1) * std::max(gpus, 1);
  }
  return count;
}

}  // namespace

Parameters parameters_of(const nlohmann::json& config) {
  // Several instances that each took all the cores would only get in each other's way.
  Parameters parameters{.threads = instance_count(config) > 1 ? 1U : 0U};
  for (const auto& [key, parameter] : config.at("parameters").items()) {
    const std::string value = parameter.value("string_value", "");
    if (key == "entry") {
      parameters.entry = value;
    } else if (key == "threads") {
      parameters.threads = positive_count(key, value);
    } else if (key == "max_isa") {
      parameters.max_isa = value;
    } else if (key == "max_iterations") {
      parameters.max_iterations = positive_count(key, value);
    } else if (key == "cache_bytes") {
      parameters.cache_bytes = positive_count(key, value);
    } else if (key == "independent_rows") {
      parameters.independent_rows = truth(key, value);
    } else {
      warn(
          text("model '{}': tfc ignores the parameter '{}'; it knows entry, threads, max_isa, "
               "max_iterations, cache_bytes and independent_rows",
               config.value("name", ""), key));
    }
  }
  return parameters;
}

}  // namespace tfc::triton
