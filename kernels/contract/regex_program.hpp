// What a regular expression is compiled into. It works on bytes.
//
// A program is a Header, its Instructions, and a table of transitions, all in int32 words. The
// instructions are a nondeterministic automaton, and can do all the work. The table is the
// deterministic one for a match that starts at a given place. It is much faster, but knows no
// groups, and is left out if it would be large.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "support/integers.hpp"

namespace tfc::regex {

/// What lies on one side of a place in the text.
enum class Side : std::uint8_t { kEdge, kNewline, kWord, kOther };
inline constexpr std::array kSides = {Side::kEdge, Side::kNewline, Side::kWord, Side::kOther};

constexpr Side side_of(unsigned char byte) {
  const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
  if (is_letter || (byte >= '0' && byte <= '9') || byte == '_') return Side::kWord;
  return byte == '\n' ? Side::kNewline : Side::kOther;
}

enum class Assertion : std::uint8_t {
  kTextStart,
  kTextEnd,
  kLineStart,
  kLineEnd,
  kWordBoundary,
  kNoWordBoundary,
};

constexpr bool holds(Assertion assertion, Side before, Side after) {
  switch (assertion) {
    case Assertion::kTextStart: return before == Side::kEdge;
    case Assertion::kTextEnd: return after == Side::kEdge;
    case Assertion::kLineStart: return before == Side::kEdge || before == Side::kNewline;
    case Assertion::kLineEnd: return after == Side::kEdge || after == Side::kNewline;
    case Assertion::kWordBoundary: return (before == Side::kWord) != (after == Side::kWord);
    case Assertion::kNoWordBoundary: return (before == Side::kWord) == (after == Side::kWord);
  }
  return false;
}

/// The index of an instruction.
using Address = std::int32_t;
/// A thread that goes there has failed.
inline constexpr Address kNowhere = -1;

// NOLINTNEXTLINE(performance-enum-size): it is a word of the program
enum class Opcode : std::int32_t {
  /// Takes a byte from `operand` to `last`. Any other byte is left to the instruction after this.
  kRange,
  /// The same, but any other byte fails.
  kLastRange,
  /// Goes on at `next`, and with less priority at `operand`.
  kFork,
  /// Keeps the place in slot `operand`. Group g starts at slot 2g, and ends at the next.
  kSave,
  /// Goes on if the Assertion `operand` holds.
  kAssert,
  kMatch,
};

struct Instruction {
  Opcode opcode = Opcode::kMatch;
  Address next = kNowhere;
  std::int32_t operand = 0;
  std::int32_t last = 0;
};

/// Where the ranges that begin at `address` lead with `byte`.
inline Address after_byte(std::span<const Instruction> instructions, Address address, int byte) {
  for (const Instruction& range : instructions.subspan(address)) {
    // The ranges are in order.
    if (byte <= range.last) return byte >= range.operand ? range.next : kNowhere;
    if (range.opcode != Opcode::kRange) break;
  }
  return kNowhere;
}

inline constexpr int kByteValues = 256;

/// A row of the table is a state, and is named by the index of its first word. Row 0 has failed. A
/// transition is twice the next row, plus 1 if a match ends before the byte.
struct Header {
  std::int32_t instruction_count = 0;
  Address entry = kNowhere;
  /// No match has fewer bytes.
  std::int32_t shortest_match = 0;
  /// The column for the end of the text.
  std::uint32_t end_column = 0;
  /// By the Side before the match.
  std::array<std::uint32_t, kSides.size()> first_rows{};
  std::array<std::uint8_t, kByteValues> columns{};
  /// Whether a match may start before the byte.
  std::array<std::uint8_t, kByteValues> may_start{};
};

inline constexpr Int kHeaderWords = sizeof(Header) / sizeof(std::int32_t);
inline constexpr Int kInstructionWords = sizeof(Instruction) / sizeof(std::int32_t);

/// A rewrite can name the groups from 1 to this, and the whole match as 0.
inline constexpr int kMostGroups = 9;

/// Calls `on_text` and `on_group` for the pieces of a rewrite. At a backslash that neither a digit
/// nor a backslash follows, it stops and returns false.
bool for_each_piece(std::string_view rewrite, const auto& on_text, const auto& on_group) {
  while (!rewrite.empty()) {
    const std::size_t escape = rewrite.find('\\');
    on_text(rewrite.substr(0, escape));
    if (escape == std::string_view::npos) break;
    const char escaped = escape + 1 < rewrite.size() ? rewrite[escape + 1] : '\0';
    if (escaped == '\\') {
      on_text(rewrite.substr(escape, 1));
    } else if (escaped >= '0' && escaped <= '9') {
      on_group(escaped - '0');
    } else {
      return false;
    }
    rewrite.remove_prefix(escape + 2);
  }
  return true;
}

/// The highest group that a rewrite names, even after a wrong backslash.
constexpr int highest_group(std::string_view rewrite) {
  int highest = 0;
  for (std::size_t place = 0; place + 1 < rewrite.size(); ++place) {
    if (rewrite[place] != '\\') continue;
    const int digit = rewrite[++place] - '0';
    if (digit > highest && digit <= kMostGroups) highest = digit;
  }
  return highest;
}

}  // namespace tfc::regex
