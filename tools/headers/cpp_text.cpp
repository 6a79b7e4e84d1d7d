#include "tools/headers/cpp_text.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "support/failure.hpp"

namespace tfc {
namespace {

bool is_letter_or_digit(unsigned char character) { return std::isalnum(character) != 0; }

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char character : name) {
    if (is_letter_or_digit(character)) {
      words.back() += character;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name,
                             [](char each) { return each == '_' || is_letter_or_digit(each); });
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    // A question mark could start a trigraph.
    const bool is_plain = std::isprint(byte) != 0 && byte != '"' && byte != '\\' && byte != '?';
    literal += is_plain ? std::string(1, static_cast<char>(byte)) : tfc::text("\\{:03o}", byte);
  }
  return literal + '"';
}

std::string camel_case(std::string_view text) {
  std::string name;
  for (const std::string& word : words_of(text)) {
    name += static_cast<char>(std::toupper(word[0]));
    // Names in capitals are often macros.
    for (const char letter : word.substr(1)) name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

std::vector<std::string> identifier_tails(const std::vector<std::string>& names) {
  std::set<std::string> taken;
  std::vector<std::string> tails;
  for (const std::string& name : names) {
    const bool keeps_it = !name.empty() && join(words_of(name), "_") == name;
    tails.push_back(keeps_it && taken.insert(name).second ? name : "");
  }
  for (const auto& [name, tail] : std::views::zip(names, tails)) {
    if (!tail.empty()) continue;
    const std::vector<std::string> words = words_of(name);
    const std::string cleaned = words.empty() ? "unnamed" : join(words, "_");
    tail = cleaned;
    for (int number = 2; !taken.insert(tail).second; ++number)
      tail = text("{}_{}", cleaned, number);
  }
  return tails;
}

bool is_class_name(std::string_view text) {
  const std::size_t scope = text.find("::");
  return is_identifier(text.substr(0, scope)) &&
         (scope == std::string_view::npos || is_class_name(text.substr(scope + 2)));
}

}  // namespace tfc
