// Regular expressions. Each pattern becomes a program in the plan.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/int32_vector.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/regex/program.hpp"
#include "kernels/contract/regex_program.hpp"

namespace tfc::tf {
namespace {

/// The static ops have their pattern and their rewrite as attributes.
enum class PatternFrom : std::uint8_t { kAttribute, kInput };

std::string pattern_of(NodeContext& node, PatternFrom source) {
  if (source == PatternFrom::kAttribute) return node.string("pattern");
  expect_rank(node.strings(1), 0, "pattern");
  return node.known_strings(1)[0];
}

Exprs lower_full_match(NodeContext& node, PatternFrom source) {
  const regex::Program program = regex::program_to_match(pattern_of(node, source));
  return {make(Regex{.use = RegexUse::FullMatch},
               {node.strings(0), int32_vector(node.graph(), program.words)})};
}

Exprs lower_regex_replace(NodeContext& node, PatternFrom source) {
  const Expr rewrite = source == PatternFrom::kAttribute
                           ? string_scalar(node.graph(), node.string("rewrite"))
                           : node.strings(2);
  expect_rank(rewrite, 0, "rewrite");
  const regex::Program program = regex::program_to_search(
      pattern_of(node, source),
      rewrite.is_constant() ? regex::highest_group(strings_in(rewrite)[0]) : regex::kMostGroups);
  const RegexUse use =
      node.flag("replace_global", true) ? RegexUse::ReplaceAll : RegexUse::ReplaceFirst;
  return {make(Regex{.use = use, .groups = program.groups},
               {node.strings(0), int32_vector(node.graph(), program.words), rewrite})};
}

}  // namespace

OpFamily regex_ops() {
  constexpr std::string_view kNote = "with a constant pattern";
  std::vector<OpRow> rows = {
      {{"StaticRegexFullMatch"},
       with(lower_full_match, PatternFrom::kAttribute),
       {.result_dtypes = "DT_BOOL"}},
      {{"RegexFullMatch"},
       with(lower_full_match, PatternFrom::kInput),
       {.result_dtypes = "DT_BOOL", .note = kNote}},
      {{"StaticRegexReplace"}, with(lower_regex_replace, PatternFrom::kAttribute)},
      {{"RegexReplace"}, with(lower_regex_replace, PatternFrom::kInput), {.note = kNote}},
  };
  return {.title = "Regular expressions",
          .rows = all_following_sizes(std::move(rows)),
          .result_dtypes = "DT_STRING"};
}

}  // namespace tfc::tf
