// Matches and replaces with the program of a regular expression, as RE2 does.

#include <algorithm>

#include "kernels/contract/utf8.hpp"
#include "kernels/portable/arrays.hpp"
#include "kernels/portable/strings/regex_threads.hpp"
#include "support/failure.hpp"

namespace tfc::regex {
namespace {

Int most_instructions(Int program_words) {
  return (program_words - kHeaderWords) / kInstructionWords;
}

class Matcher {
 public:
  Matcher(std::span<const std::int32_t> program, Int groups, std::byte* scratch)
      : header_(reinterpret_cast<const Header*>(program.data())),
        instructions_(
            reinterpret_cast<const Instruction*>(program.data() + kHeaderWords),
            std::clamp<Int>(header_->instruction_count, 0, most_instructions(std::ssize(program)))),
        table_(program.subspan(kHeaderWords + instructions_.size() * kInstructionWords)),
        has_groups_(groups > 0),
        threads_(instructions_, header_->entry, groups, scratch) {}

  /// Finds the first match that starts from `first` to `last`.
  bool search(std::string_view text, Int first, Int last, Slots& match) {
    // Trying the table at each place could take quadratic time, so it has a budget of bytes.
    constexpr Int kFirstBudget = 1024;
    constexpr Int kBudgetPerByte = 16;
    Int spent = 0;
    for (Int start = first; start <= last; ++start) {
      while (start < last && header_->may_start[static_cast<unsigned char>(text[start])] == 0)
        ++start;
      if (table_.empty() || spent > kFirstBudget + kBudgetPerByte * (start - first))
        return threads_.search(text, start, last, match);
      const Int end = end_of_match(text, start, spent);
      if (end < 0) continue;
      if (has_groups_) return threads_.search(text, start, start, match);
      match[0] = static_cast<std::int32_t>(start);
      match[1] = static_cast<std::int32_t>(end);
      return true;
    }
    return false;
  }

 private:
  std::uint32_t transition(std::size_t row, std::size_t column) const {
    return row + column < table_.size() ? table_[row + column] : 0;
  }

  /// By the table, or -1 if no match starts there. It adds the bytes that it has read to `spent`.
  Int end_of_match(std::string_view text, Int start, Int& spent) const {
    std::uint32_t row = header_->first_rows[std::to_underlying(side_before(text, start))];
    Int end = -1;
    Int place = start;
    for (; row != 0 && place < std::ssize(text); ++place) {
      const std::uint32_t step =
          transition(row, header_->columns[static_cast<unsigned char>(text[place])]);
      if (step % 2 != 0) end = place;
      row = step / 2;
    }
    spent += place - start;
    return row != 0 && transition(row, header_->end_column) % 2 != 0 ? place : end;
  }

  const Header* header_;
  std::span<const Instruction> instructions_;
  std::span<const std::int32_t> table_;
  bool has_groups_;
  Threads threads_;
};

void append_rewrite(std::string_view rewrite, std::string_view text, const Slots& match,
                    StringMemory& strings) {
  const auto append_group = [&](std::size_t group) {
    const Int begin = match[2 * group];
    const Int end = match[2 * group + 1];
    if (begin >= 0 && end > begin) strings.append(text.substr(begin, end - begin));
  };
  for_each_piece(rewrite, [&](std::string_view piece) { strings.append(piece); }, append_group);
}

/// Of the character at `place`; 1 at the end, or where the bytes are not valid.
Int bytes_to_pass(std::string_view text, Int place) {
  if (place == std::ssize(text)) return 1;
  const Character character = first_in_utf8(text.substr(place), Surrogates::kValid);
  return character.point == kNoCodePoint ? 1 : character.bytes;
}

/// Writes the text with its matches replaced, unless it has none. Returns whether it has any.
bool append_replaced(Matcher& matcher, std::string_view text, std::string_view rewrite,
                     RegexUse use, StringMemory& strings) {
  Slots match{};
  Int last_end = -1;
  for (Int place = 0; !strings.is_full() && matcher.search(text, place, std::ssize(text), match);) {
    // An empty match does not count where the last one has ended.
    if (match[1] == last_end) {
      place += bytes_to_pass(text, place);
      continue;
    }
    const Int written = std::max<Int>(last_end, 0);
    strings.append(text.substr(written, match[0] - written));
    append_rewrite(rewrite, text, match, strings);
    place = last_end = match[1];
    if (use == RegexUse::ReplaceFirst) break;
  }
  if (last_end >= 0) strings.append(text.substr(last_end));
  return last_end >= 0;
}

/// RE2 changes nothing if a rewrite names a group that the pattern lacks. A wrong backslash has
/// that effect on a single replacement, and else only ends the rewrite.
bool can_rewrite(const Regex& op, std::string_view rewrite) {
  const auto ignore = [](auto /*piece*/) {};
  return highest_group(rewrite) <= op.groups &&
         (op.use == RegexUse::ReplaceAll || for_each_piece(rewrite, ignore, ignore));
}

void replace_matches(const Regex& op, Matcher& matcher, const portable::Arrays& arrays) {
  StringMemory& strings = arrays.strings();
  const std::string_view rewrite = arrays.string(2);
  const bool rewrites = can_rewrite(op, rewrite);
  std::ranges::transform(
      arrays.at<StringRef>(0), arrays.at<StringRef>(3).begin(), [&](StringRef string) {
        const bool changes =
            rewrites && append_replaced(matcher, strings[string], rewrite, op.use, strings);
        return changes ? strings.finish(arrays.fault()) : string;
      });
}

/// The program itself asserts the end of the text.
void match_wholly(Matcher& matcher, const portable::Arrays& arrays) {
  Slots match{};
  std::ranges::transform(
      arrays.at<StringRef>(0), arrays.at<bool>(2).begin(),
      [&](StringRef string) { return matcher.search(arrays.strings()[string], 0, 0, match); });
}

}  // namespace
}  // namespace tfc::regex

namespace tfc::portable {

Routine prepare(const Regex& op, Tensors tensors, Int /*threads*/) {
  const Int words = tensors[1].type.count();
  require(words >= regex::kHeaderWords, "the program of its pattern is too short");
  const auto body = [op](const Arrays& arrays) {
    regex::Matcher matcher(arrays.at<std::int32_t>(1), op.groups, arrays.scratch());
    if (op.use == RegexUse::FullMatch) return regex::match_wholly(matcher, arrays);
    regex::replace_matches(op, matcher, arrays);
  };
  return routine_on_arrays(
      tensors, std::ssize(tensors) - 1, body,
      regex::Threads::scratch_bytes(regex::most_instructions(words), op.groups));
}

}  // namespace tfc::portable
