#include "compiler/regex/analysis.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::regex {
namespace {

bool may_take_bytes(const Pattern& pattern) {
  return std::holds_alternative<CharacterClass>(pattern.kind) ||
         std::holds_alternative<AnyByte>(pattern.kind) ||
         std::ranges::any_of(pattern.parts, may_take_bytes);
}

/// Whether an empty match has priority over some other.
bool prefers_nothing(const Pattern& pattern) {
  if (shortest_match(pattern) > 0) return false;
  if (const auto* count = std::get_if<Repetition>(&pattern.kind)) {
    if (!count->is_greedy && count->most != count->least) return may_take_bytes(pattern);
  }
  if (std::holds_alternative<Choice>(pattern.kind)) {
    const auto empty = std::ranges::find(pattern.parts, 0, shortest_match);
    if (std::any_of(empty + 1, pattern.parts.end(), may_take_bytes)) return true;
  }
  return std::ranges::any_of(pattern.parts, prefers_nothing);
}

}  // namespace

Int shortest_match(const Pattern& pattern) {
  if (const auto* characters = std::get_if<CharacterClass>(&pattern.kind))
    return characters->empty() ? 1 : std::ssize(Utf8Bytes(characters->front().first).view());
  if (std::holds_alternative<AnyByte>(pattern.kind)) return 1;
  const auto lengths = pattern.parts | std::views::transform(shortest_match);
  if (std::holds_alternative<Choice>(pattern.kind)) return std::ranges::min(lengths);
  const auto* repetition = std::get_if<Repetition>(&pattern.kind);
  return std::ranges::fold_left(lengths, Int{0}, std::plus()) *
         (repetition != nullptr ? repetition->least : 1);
}

bool has_unsettled_loop(const Pattern& pattern) {
  const auto* count = std::get_if<Repetition>(&pattern.kind);
  return (count != nullptr && !count->most && prefers_nothing(pattern.parts[0])) ||
         std::ranges::any_of(pattern.parts, has_unsettled_loop);
}

}  // namespace tfc::regex
