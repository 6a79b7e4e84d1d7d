#include "compiler/regex/program.hpp"

#include <algorithm>
#include <bit>

#include "compiler/regex/analysis.hpp"
#include "compiler/regex/table.hpp"
#include "support/failure.hpp"

namespace tfc::regex {
namespace {

template <class T>
auto words_of(const T& record) {
  return std::bit_cast<std::array<std::int32_t, sizeof(T) / sizeof(std::int32_t)>>(record);
}

Program program_of(const Pattern& pattern, int groups) {
  const Automaton automaton = automaton_of(pattern, groups);
  Header header{.instruction_count = static_cast<std::int32_t>(automaton.instructions.size()),
                .entry = automaton.entry,
                .shortest_match = static_cast<std::int32_t>(shortest_match(pattern))};
  const std::vector<std::int32_t> table = table_of(automaton, header);
  Program program{.groups = groups};
  program.words.append_range(words_of(header));
  for (const Instruction& each : automaton.instructions) program.words.append_range(words_of(each));
  program.words.append_range(table);
  return program;
}

}  // namespace

Program program_to_search(std::string_view pattern, int groups) {
  const ParsedPattern parsed = parse(pattern);
  require(!has_unsettled_loop(parsed.tree),
          "its pattern repeats a part that would rather match nothing, which leaves its matches "
          "open; let that part take at least one character, as (a+|b)* does in place of (a*|b)*");
  return program_of(parsed.tree, std::min(groups, parsed.groups));
}

Program program_to_match(std::string_view pattern) {
  return program_of({Sequence{}, {parse(pattern).tree, {Assertion::kTextEnd}}}, 0);
}

}  // namespace tfc::regex
