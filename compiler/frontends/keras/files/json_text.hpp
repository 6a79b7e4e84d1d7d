// JSON as Keras writes it, and the values that it spells in several ways.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "schema/types.hpp"

namespace tfc::keras {

using Json = nlohmann::json;

/// Tuples and TensorShapes become arrays. Python's NaN and Infinity become strings.
Json parse_json(std::string_view content);

/// The member of an object. Null if there is none, or if `object` is no object.
const Json& member(const Json& object, std::string_view key);
/// The same for a string, with an empty one for anything else.
std::string string_member(const Json& object, std::string_view key);
/// A number, a bool, or one of those strings.
std::optional<double> number_in(const Json& value);
/// The start of a value's text, for a message.
std::string excerpt_of(const Json& value);

/// By NumPy's name.
std::optional<DType> dtype_named(std::string_view name);

}  // namespace tfc::keras
