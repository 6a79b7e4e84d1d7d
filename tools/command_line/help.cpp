#include "tools/command_line/help.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <numeric>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Each is a subcommand and its arguments. The first of a subcommand also stands in `tfc --help`.
constexpr std::array kExamples = {
    "inspect digits.pb",
    "inspect digits.plan --html report.html --profile",
    "compile digits.pb --input image=1x8x8x1",
    "compile detector.pb --input frame=8..480x8..640 --header detector.hpp",
    "compile digits.pb --precision int8 --calibrate image=samples.npy -o small.plan",
    "run digits.plan --input image=seven.npy --output scores=scores.npy",
    "bench digits.plan --profile",
    "bench detector.plan --shape frame=240x320 --threads 1",
    "verify digits.pb --data image=seven.npy",
    "ops",
    "where cmake",
};

/// The fewest letters to insert, delete or replace to make one word the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, diagonal + 1, row[i] + 1});
    }
  }
  return row.back();
}

std::string advice_on(const std::string& word, const std::vector<std::string>& subcommands) {
  constexpr std::size_t kMostSlips = 2;
  const std::string typed = CLI::ignore_case(word);
  const auto slips = [&](const std::string& name) {
    const bool shares_its_start = name.starts_with(typed) || typed.starts_with(name);
    return shares_its_start && !typed.empty() ? 0 : edit_distance(typed, name);
  };
  const std::string& nearest = *std::ranges::min_element(subcommands, {}, slips);
  std::error_code unreadable;
  if (slips(nearest) > 0 && std::filesystem::exists(word, unreadable))
    return text("did you mean 'tfc {} {}'?", word.ends_with(".plan") ? "run" : "compile", word);
  if (slips(nearest) <= kMostSlips) return text("did you mean '{}'?", nearest);
  return text("use one of: {}", join(subcommands));
}

}  // namespace

void add_examples(CLI::App& app) {
  std::map<std::string, std::string> examples;
  std::string firsts;
  for (const std::string_view example : kExamples) {
    std::string& lines = examples[std::string(example.substr(0, example.find(' ')))];
    const std::string line = text("\n  tfc {}", example);
    if (lines.empty()) firsts += line;
    lines += line;
  }
  // Formatted as a paragraph, a command would be broken across lines.
  app.get_formatter()->enable_footer_formatting(false);
  app.footer("Examples:" + firsts);
  for (const auto& [name, lines] : examples) app.get_subcommand(name)->footer("Examples:" + lines);
}

void check_subcommand(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* subcommand : app.get_subcommands({}))
    names.push_back(subcommand->get_name());
  if (word.starts_with('-') || std::ranges::contains(names, word)) return;
  throw CLI::ValidationError(text("'{}' is not a subcommand; {}", word, advice_on(word, names)));
}

}  // namespace tfc
