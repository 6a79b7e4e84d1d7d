#include "tools/messages/refusal.hpp"

#include <algorithm>
#include <cctype>

namespace tfc {
namespace {

constexpr std::size_t kAbsent = std::string_view::npos;
constexpr std::string_view kListItem = "\n  ";

/// The quote that closes a name, unlike an apostrophe, has no letter after it.
std::size_t closing_quote(std::string_view words, std::size_t opening) {
  std::size_t quote = words.find('\'', opening + 1);
  while (quote != kAbsent && quote + 1 < words.size() &&
         std::isalnum(static_cast<unsigned char>(words[quote + 1])) != 0)
    quote = words.find('\'', quote + 1);
  return quote;
}

/// Where the cause ends: after its list, or else with its first clause outside quoted names.
std::size_t end_of_cause(std::string_view words) {
  if (const std::size_t item = words.rfind(kListItem); item != kAbsent)
    return words.find('\n', item + 1);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view rest = words.substr(at);
    if (rest.starts_with("; ") || rest.starts_with(". ")) return at;
    if (rest.starts_with('\'') && (at == 0 || words[at - 1] == ' '))
      at = std::min(closing_quote(words, at), words.size());
  }
  return kAbsent;
}

}  // namespace

RefusalFields fields_of(std::string_view refusal) {
  const std::size_t end = std::min(end_of_cause(refusal), refusal.size());
  RefusalFields fields{.cause = refusal.substr(0, end)};
  fields.remedy = refusal.substr(std::min(refusal.find_first_not_of(";. \n", end), refusal.size()));

  // A list has only the names of nodes in quotes.
  const std::size_t mention = std::min(fields.cause.find("node '"), fields.cause.find(kListItem));
  const std::size_t opening = fields.cause.find('\'', mention);
  if (opening == kAbsent) return fields;
  const std::size_t quote = closing_quote(fields.cause, opening);
  if (quote == kAbsent) return fields;
  fields.node = fields.cause.substr(opening + 1, quote - opening - 1);
  const std::size_t colon = fields.cause.find(": ", quote);
  const bool is_heading =
      colon == quote + 1 || (colon != kAbsent && fields.cause[colon - 1] == ')');
  if (mention == 0 && is_heading) fields.cause.remove_prefix(colon + 2);
  return fields;
}

}  // namespace tfc
