#include "compiler/regex/classes.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::regex {
namespace {

/// A text of all the characters that `atom` might match, in order.
std::string candidates_for(const RE2& atom) {
  constexpr int kEnoughBytes = 8;
  std::string least;
  std::string greatest;
  const bool has_bounds = atom.PossibleMatchRange(&least, &greatest, kEnoughBytes);
  // UTF-8 keeps the order of code points.
  const auto count_while = [](const auto& is_counted) {
    const auto all = std::views::iota(0, kLastCodePoint + 1);
    const auto counts = [&](CodePoint point) { return is_counted(Utf8Bytes(point).view()); };
    return static_cast<CodePoint>(std::ranges::partition_point(all, counts) - all.begin());
  };
  const CodePoint first = count_while([&](std::string_view bytes) { return bytes < least; });
  const CodePoint end =
      count_while([&](std::string_view bytes) { return !has_bounds || bytes <= greatest; });
  std::string text;
  for (CodePoint point = first; point < end; ++point) text += Utf8Bytes(point).view();
  return text;
}

CharacterClass matches_of(const std::string& atom) {
  const RE2 one(atom, RE2::Quiet);
  const RE2 run("(?:" + atom + ")+", RE2::Quiet);
  require(one.ok() && run.ok(), "a class of its pattern is too large");
  const std::string text = candidates_for(one);
  const auto point_at = [&](std::size_t place) {
    while (is_continuation(text[place])) --place;
    return first_in_utf8(std::string_view(text).substr(place), Surrogates::kValid).point;
  };
  CharacterClass ranges;
  std::string_view found;
  for (std::size_t end = 0; one.Match(text, end, text.size(), RE2::UNANCHORED, &found, 1);) {
    const std::size_t begin = found.data() - text.data();
    run.Match(text, begin, text.size(), RE2::ANCHOR_START, &found, 1);
    end = begin + found.size();
    ranges.emplace_back(point_at(begin), point_at(end - 1));
  }
  return ranges;
}

}  // namespace

CharacterClass united(CharacterClass a, const CharacterClass& b) {
  a.append_range(b);
  std::ranges::sort(a, {}, &CodePointRange::first);
  CharacterClass ranges;
  for (const CodePointRange range : a) {
    if (ranges.empty() || range.first > ranges.back().last + 1) ranges.push_back(range);
    ranges.back().last = std::max(ranges.back().last, range.last);
  }
  return ranges;
}

void expect_valid(std::string_view pattern) {
  const RE2 compiled(pattern, RE2::Quiet);
  require(compiled.ok(), "its pattern is not valid: {}", compiled.error());
}

const CharacterClass& class_of(const std::string& atom) {
  // A wide class takes milliseconds, and a node may be lowered many times.
  thread_local std::map<std::string, CharacterClass> known;
  if (!known.contains(atom)) known.emplace(atom, matches_of(atom));
  return known.at(atom);
}

}  // namespace tfc::regex
