// Any text as a harmless piece of C++.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfc {

/// A quoted literal of printable ASCII, which the assembler reads as C++ does.
std::string string_literal(std::string_view text);

/// The text's letters and digits, as in "my-model.v2" to "MyModelV2".
std::string camel_case(std::string_view text);

/// For each name, a different tail for an identifier: letters and digits, with single underscores
/// between them. A name that is already such a tail keeps it.
std::vector<std::string> identifier_tails(const std::vector<std::string>& names);

/// Such as "Digits" or "vision::Digits".
bool is_class_name(std::string_view text);

}  // namespace tfc
