#include "compiler/frontends/keras/files/json_text.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/frontends/keras/files/limits.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

/// Puts quotes around the words that Python writes and JSON lacks, and checks the depth.
std::string strict_json(std::string_view content) {
  std::string result;
  Int depth = 0;
  bool is_in_string = false;
  while (!content.empty()) {
    const char letter = content[0];
    std::size_t length = is_in_string && letter == '\\' ? 2 : 1;
    std::string_view quote;
    if (letter == '"') is_in_string = !is_in_string;
    if (!is_in_string) {
      if (letter == '[' || letter == '{') ++depth;
      if (letter == ']' || letter == '}') --depth;
      if (depth > kMaxJsonDepth)
        fail(Cause::kOverLimit, "its JSON is nested more than {} deep", kMaxJsonDepth);
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!content.starts_with(word)) continue;
        length = word.size();
        quote = "\"";
      }
    }
    result.append(quote).append(content.substr(0, length)).append(quote);
    content.remove_prefix(std::min(length, content.size()));
  }
  return result;
}

void unwrap_sequences(Json& value) {
  if (!value.is_structured()) return;
  for (Json& inner : value) unwrap_sequences(inner);
  const std::string kind = string_member(value, "class_name");
  const bool is_sequence = kind == "__tuple__" || kind == "TensorShape";
  if (is_sequence && value.contains("items")) {
    value = Json(std::move(value["items"]));
  } else if (is_sequence && member(value, "config").contains("value")) {
    value = Json(std::move(value["config"]["value"]));
  } else if (string_member(value, "type") == "ndarray" && value.contains("value")) {
    value = Json(std::move(value["value"]));
  }
}

}  // namespace

Json parse_json(std::string_view content) {
  if (std::ssize(content) > kMaxJsonBytes)
    fail(Cause::kOverLimit, "its JSON is over the limit of {} bytes", kMaxJsonBytes);
  try {
    Json value = Json::parse(strict_json(content));
    unwrap_sequences(value);
    return value;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    constexpr std::size_t kLongest = 200;
    fail("its JSON is damaged or cut short:{}", message.substr(message.find(']') + 1, kLongest));
  }
}

const Json& member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

std::string string_member(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<double> number_in(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value == "NaN") return NAN;
  if (value == "Infinity") return HUGE_VAL;
  if (value == "-Infinity") return -HUGE_VAL;
  return std::nullopt;
}

std::string excerpt_of(const Json& value) {
  constexpr std::size_t kLongest = 60;
  const std::string whole = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return whole.size() > kLongest ? whole.substr(0, kLongest) + "..." : whole;
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType dtype : schema::EnumValuesDType()) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace tfc::keras
