// RE2 has accepted the pattern, so nothing here looks for mistakes. Of a class or an escape it only
// finds the end, and RE2 tells what that means.

#include "compiler/regex/syntax.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "support/failure.hpp"

namespace tfc::regex {
namespace {

constexpr int kDeepestNesting = 100;
/// RE2 takes some milliseconds to list a class.
constexpr std::size_t kMostClasses = 1000;

struct Flags {
  bool ignores_case = false;
  bool has_lines = false;
  bool dot_takes_newline = false;
  bool swaps_greed = false;
};

Pattern around(decltype(Pattern::kind) kind, Pattern part) {
  Pattern whole{std::move(kind)};
  whole.parts.push_back(std::move(part));
  return whole;
}

/// A Sequence or a Choice of one part is that part.
Pattern unwrapped(Pattern pattern) {
  return pattern.parts.size() == 1 ? std::move(pattern.parts[0]) : std::move(pattern);
}

/// Like RE2, it makes one class of neighbouring ones.
void add_alternative(Pattern& choice, Pattern alternative) {
  const auto* added = std::get_if<CharacterClass>(&alternative.kind);
  auto* last =
      choice.parts.empty() ? nullptr : std::get_if<CharacterClass>(&choice.parts.back().kind);
  if (added != nullptr && last != nullptr) {
    *last = united(*last, *added);
  } else {
    choice.parts.push_back(std::move(alternative));
  }
}

class Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  ParsedPattern parse_all() {
    Pattern tree = choice(/*depth=*/0);
    return {std::move(tree), groups_};
  }

 private:
  bool accept(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }
  bool is_at_any(std::string_view bytes) const {
    return !rest_.empty() && bytes.contains(rest_[0]);
  }
  void skip_past(std::string_view end) {
    while (!rest_.empty() && !accept(end)) rest_.remove_prefix(1);
  }
  CodePoint take_character() {
    require(!rest_.empty(), "its pattern ends too early");
    const Character character = first_in_utf8(rest_, Surrogates::kValid);
    rest_.remove_prefix(character.bytes);
    return character.point;
  }

  /// Up to the end of the pattern or of the group, whose parenthesis it takes.
  Pattern choice(int depth) {
    Pattern alternatives{Choice{}};
    do {
      Pattern sequence;
      while (!rest_.empty() && !is_at_any("|)")) add_item(sequence.parts, depth);
      add_alternative(alternatives, unwrapped(std::move(sequence)));
    } while (accept("|"));
    accept(")");
    return unwrapped(std::move(alternatives));
  }

  void add_item(std::vector<Pattern>& items, int depth) {
    if (const std::optional<Repetition> count = repetition()) {
      require(!items.empty(), "its pattern repeats nothing");
      // Flags or an empty quote may stand between repetitions, which then nest with no group.
      int nested = depth;
      for (const Pattern* inner = &items.back(); !inner->parts.empty(); inner = inner->parts.data())
        nested += std::holds_alternative<Repetition>(inner->kind) ? 1 : 0;
      expect_depth(nested);
      items.back() = around(*count, std::move(items.back()));
    } else if (accept("(")) {
      if (std::optional<Pattern> inner = group(depth + 1)) items.push_back(std::move(*inner));
    } else if (accept("\\Q")) {
      while (!rest_.empty() && !accept("\\E")) items.push_back(literal());
    } else {
      items.push_back(atom());
    }
  }

  static void expect_depth(int depth) {
    require(depth <= kDeepestNesting, "its pattern is nested more than {} deep; write it flatter",
            kDeepestNesting);
  }

  std::optional<Repetition> repetition() {
    std::optional<Repetition> count = accept("*")   ? Repetition{}
                                      : accept("+") ? Repetition{.least = 1}
                                      : accept("?") ? Repetition{.most = 1}
                                                    : count_in_braces();
    if (count) count->is_greedy = accept("?") == flags_.swaps_greed;
    return count;
  }

  /// A brace that begins no count is a literal.
  std::optional<Repetition> count_in_braces() {
    const std::string_view start = rest_;
    if (const std::optional<int> least = accept("{") ? number() : std::nullopt) {
      const std::optional<int> most = accept(",") ? number() : least;
      if (accept("}")) return Repetition{*least, most};
    }
    rest_ = start;
    return std::nullopt;
  }

  std::optional<int> number() {
    constexpr std::size_t kMostDigits = 9;
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    if (digits.empty() || digits.size() > kMostDigits || (digits.size() > 1 && digits[0] == '0'))
      return std::nullopt;
    int value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    rest_.remove_prefix(digits.size());
    return value;
  }

  /// After its parenthesis. It gives nothing for one that only sets flags.
  std::optional<Pattern> group(int depth) {
    expect_depth(depth);
    const Flags outer = flags_;
    std::optional<Group> capture;
    if (accept("?P<") || accept("?<")) {
      skip_past(">");
      capture = {++groups_};
    } else if (accept("?")) {
      set_flags();
      if (accept(")")) return std::nullopt;
      accept(":");
    } else {
      capture = {++groups_};
    }
    Pattern inner = choice(depth);
    flags_ = outer;
    return capture ? around(*capture, std::move(inner)) : std::move(inner);
  }

  void set_flags() {
    for (bool value = true; !is_at_any(":)");) {
      switch (take_character()) {
        case 'i': flags_.ignores_case = value; break;
        case 'm': flags_.has_lines = value; break;
        case 's': flags_.dot_takes_newline = value; break;
        case 'U': flags_.swaps_greed = value; break;
        default: value = false;
      }
    }
  }

  Pattern atom() {
    using enum Assertion;
    if (accept("^")) return {flags_.has_lines ? kLineStart : kTextStart};
    if (accept("$")) return {flags_.has_lines ? kLineEnd : kTextEnd};
    if (accept("\\A")) return {kTextStart};
    if (accept("\\z")) return {kTextEnd};
    if (accept("\\b")) return {kWordBoundary};
    if (accept("\\B")) return {kNoWordBoundary};
    if (accept("\\C")) return {AnyByte{}};
    if (accept(".")) {
      if (flags_.dot_takes_newline) return {CharacterClass{{0, kLastCodePoint}}};
      return {CharacterClass{{0, '\n' - 1}, {'\n' + 1, kLastCodePoint}}};
    }
    if (!is_at_any("[\\")) return literal();
    const std::string_view start = rest_;
    if (accept("[")) {
      skip_class();
    } else {
      skip_character();
    }
    return asked_class(start.substr(0, start.size() - rest_.size()));
  }

  Pattern literal() {
    const CodePoint point = take_character();
    if (flags_.ignores_case) return asked_class(text("\\x{{{:x}}}", point));
    return {CharacterClass{{point, point}}};
  }

  Pattern asked_class(std::string_view source) {
    const std::string atom = text("{}{}", flags_.ignores_case ? "(?i)" : "", source);
    if (source.starts_with('[')) classes_.insert(atom);
    require(classes_.size() <= kMostClasses,
            "its pattern has more than {} different classes; split it into several", kMostClasses);
    return {class_of(atom)};
  }

  /// Or an escape.
  void skip_character() {
    constexpr std::string_view kOctalDigits = "01234567";
    if (accept("\\p{") || accept("\\P{") || accept("\\x{")) return skip_past("}");
    if (accept("\\x")) {
      take_character();
    } else if (!accept("\\p") && !accept("\\P") && accept("\\") && is_at_any(kOctalDigits)) {
      for (int digits = 0; digits < 3 && is_at_any(kOctalDigits); ++digits) take_character();
      return;
    }
    take_character();
  }

  /// After its bracket. Its first character may be the closing one.
  void skip_class() {
    accept("^");
    do {
      if (rest_.starts_with("[:") && rest_.substr(2).contains(":]")) {
        skip_past(":]");
        continue;
      }
      const bool is_class =
          rest_.size() > 1 && rest_[0] == '\\' && std::string_view("pPdDsSwW").contains(rest_[1]);
      skip_character();
      if (!is_class && !rest_.starts_with("-]") && accept("-")) skip_character();
    } while (!accept("]"));
  }

  std::string_view rest_;
  Flags flags_;
  int groups_ = 0;
  std::set<std::string> classes_;
};

}  // namespace

ParsedPattern parse(std::string_view pattern) {
  expect_valid(pattern);
  return Parser(pattern).parse_all();
}

}  // namespace tfc::regex
