// Compiled patterns against RE2 itself. TFC_RANDOM_PATTERNS asks for more of them.

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <cstdlib>
#include <random>

#include "compiler/regex/program.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "kernels/contract/regex_program.hpp"
#include "kernels/contract/string_memory.hpp"
#include "kernels/portable/portable.hpp"
#include "support/failure.hpp"

namespace tfc::test {
namespace {

using Strings = std::vector<std::string>;
using Words = std::vector<std::int32_t>;

/// For FullMatch, each result is "1" or "0".
Strings results_of(const Regex& op, Words program, const Strings& texts,
                   std::string_view rewrite = {}) {
  std::vector<std::byte> heap(join(texts).size() * 64 + 4096);
  StringMemory strings({}, heap);
  Fault fault;
  std::vector<StringRef> given;
  for (const std::string& each : texts) given.push_back(strings.add(each, fault));
  StringRef rewritten = strings.add(rewrite, fault);
  std::vector<StringRef> made(texts.size());

  Vector<Tensor> tensors;
  std::vector<std::byte*> addresses;
  const auto add = [&](DType dtype, const Shape& shape, void* data) {
    tensors.push_back({.type = Type{dtype, shape}, .layout = plain_layout(shape)});
    addresses.push_back(static_cast<std::byte*>(data));
  };
  const bool replaces = op.use != RegexUse::FullMatch;
  add(DType::String, {std::ssize(texts)}, given.data());
  add(DType::I32, {std::ssize(program)}, program.data());
  if (replaces) add(DType::String, {}, &rewritten);
  add(replaces ? DType::String : DType::Bool, {std::ssize(texts)}, made.data());
  LoneRoutine(portable::prepare(op, tensors, 1)).run(addresses, &strings);

  Strings results;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    results.emplace_back(replaces ? std::string(strings[made[i]])
                                  : std::to_string(std::to_integer<int>(addresses.back()[i])));
  }
  return results;
}

Words without_table(Words program) {
  program.resize(regex::kHeaderWords + program[0] * regex::kInstructionWords);
  return program;
}

void expect_as_re2(const std::string& pattern, RegexUse use, const std::string& rewrite,
                   const Strings& texts) {
  const RE2 oracle(pattern, RE2::Quiet);
  const regex::Program program =
      use == RegexUse::FullMatch ? regex::program_to_match(pattern)
                                 : regex::program_to_search(pattern, regex::highest_group(rewrite));
  Strings wanted = texts;
  for (std::string& each : wanted) {
    if (use == RegexUse::FullMatch) each = RE2::FullMatch(each, oracle) ? "1" : "0";
    if (use == RegexUse::ReplaceFirst) RE2::Replace(&each, oracle, rewrite);
    if (use == RegexUse::ReplaceAll) RE2::GlobalReplace(&each, oracle, rewrite);
  }
  for (const Words& words : {program.words, without_table(program.words)}) {
    const Strings got = results_of({.use = use, .groups = program.groups}, words, texts, rewrite);
    for (std::size_t i = 0; i < texts.size(); ++i)
      ASSERT_EQ(got[i], wanted[i]) << pattern << " in " << testing::PrintToString(texts[i]);
  }
}

class RandomText {
 public:
  explicit RandomText(unsigned seed = 0) : generator_(seed) {}

  std::size_t below(std::size_t count) { return generator_() % count; }
  std::string one_of(const Strings& options) { return options[below(options.size())]; }

  /// Some are not valid.
  std::string pattern(int depth) {
    static const Strings kAtoms = {"a",          "a",
                                   "b",          "b",
                                   "c",          " ",
                                   "é",          ".",
                                   "^",          "$",
                                   "\\b",        "\\B",
                                   "\\A",        "\\z",
                                   "\\C",        "\\w",
                                   "\\S",        "\\n",
                                   "[^a]",       "[]a-]",
                                   "[a-c\\d]",   "[^é]",
                                   "\\x61",      "\\141",
                                   "\\x{3c3}",   "[[:^alpha:]]",
                                   "\\Q.{\\E",   "{",
                                   "{01}",       "(?i)",
                                   "(?m)",       "(?s-i)",
                                   "(?U)",       "K",
                                   "\\p{Greek}", "\\."};
    static const Strings kCounts = {"*",  "+",   "?",     "*",    "+",     "*?", "+?",
                                    "??", "{2}", "{0,2}", "{1,}", "{2,}?", "{0}"};
    std::string whole;
    for (std::size_t items = below(5); items > 0; --items) {
      whole += depth > 0 && below(3) == 0
                   ? one_of({"(", "(", "(?:", "(?:", "(?i:", "(?P<n>"}) + pattern(depth - 1) + ")"
                   : one_of(kAtoms);
      if (below(5) < 2) whole += one_of(kCounts);
      if (below(5) == 0) whole += "|";
    }
    return whole;
  }

  Strings texts() {
    static const Strings kPieces = {
        "a", "a",  "a", "b", "b",  "c",    " ",        "\n",           "A",
        "k", ".{", "é", "Σ", "😀", "\xff", "\xe2\x82", "\xe0\x80\x80", "\xed\xa0\x80"};
    Strings all(24);
    for (std::string& each : all) {
      for (std::size_t count = below(7); count > 0; --count) each += one_of(kPieces);
    }
    return all;
  }

 private:
  std::mt19937 generator_;
};

TEST(Regex, RandomPatternsMatchAsInRe2) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  const char* const asked = std::getenv("TFC_RANDOM_PATTERNS");
  const int count = asked != nullptr ? std::stoi(asked) : 400;
  RandomText random;
  int searches = 0;
  for (int trial = 0; trial < count; ++trial) {
    const std::string pattern = random.pattern(2);
    if (!RE2(pattern, RE2::Quiet).ok()) {
      EXPECT_THROW(regex::program_to_match(pattern), Failure) << pattern;
      continue;
    }
    const Strings texts = random.texts();
    expect_as_re2(pattern, RegexUse::FullMatch, "", texts);
    try {
      expect_as_re2(pattern, trial % 4 == 0 ? RegexUse::ReplaceFirst : RegexUse::ReplaceAll,
                    random.one_of({"", "<\\0>", "<\\0>", "<\\1>", R"(\2\\\1)", "a\\b"}), texts);
      ++searches;
    } catch (const Failure& failure) {
      EXPECT_TRUE(std::string_view(failure.what()).contains("rather match nothing")) << pattern;
    }
  }
  EXPECT_GT(searches, count * 3 / 4);
}

TEST(Regex, LoopsOfPartsThatMayBeEmptyMatchAsInRe2) {
  for (const char* pattern : {"(a*)*", "(a*)+b", "(\\s*\\w*)+", "(a|b*)*", "(a?)*?b", "(?:a+|)+"})
    expect_as_re2(pattern, RegexUse::ReplaceAll, "<\\0,\\1>", RandomText().texts());
}

/// Trying each start by itself would take minutes.
TEST(Regex, ASearchThatFailsLateTakesLinearTime) {
  const std::string text(1 << 18, 'a');
  expect_as_re2("a*b|c", RegexUse::ReplaceAll, "", {text + "c"});
}

TEST(Regex, APatternWithTooManyStatesNeedsNoTable) {
  const std::string pattern = "[ab]*a[ab]{20}";
  const Words words = regex::program_to_search(pattern, 0).words;
  EXPECT_EQ(words, without_table(words));
  expect_as_re2(pattern, RegexUse::ReplaceAll, "-", {"ba" + std::string(22, 'b'), "ab"});
}

TEST(Regex, ADamagedProgramGivesOnlyPartsOfItsText) {
  RandomText random;
  const Words sound = regex::program_to_search("(a|\\bb+?)*(é|$)", 2).words;
  for (int trial = 0; trial < 500; ++trial) {
    Words words = trial % 2 == 0 ? sound : without_table(sound);
    for (int change = 0; change < 12; ++change) {
      const std::size_t range = random.below(4) == 0 ? 1U << 31U : 24;
      words[random.below(words.size())] = static_cast<std::int32_t>(random.below(range)) - 4;
    }
    const Strings got =
        results_of({.use = RegexUse::ReplaceAll, .groups = 2}, words, {"aab b", ""}, "\\2\\1");
    EXPECT_EQ(join(got, "").find_first_not_of("ab "), std::string::npos);
  }
}

}  // namespace
}  // namespace tfc::test
