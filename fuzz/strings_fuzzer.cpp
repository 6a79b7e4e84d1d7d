// The kernels on strings and on segments. Regular expressions must do what RE2 does.
//
// An input is a byte that picks the trial, some bytes of settings, and strings with kDivider
// between them. The first two strings are a pattern or a separator, and a rewrite.

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/build/formulas/strings.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/unicode_tables.hpp"
#include "compiler/regex/program.hpp"
#include "fuzz/dice.hpp"
#include "fuzz/op_trial.hpp"
#include "fuzz/target.hpp"
#include "kernels/contract/regex_program.hpp"
#include "support/failure.hpp"

namespace tfc::fuzz {
namespace {

constexpr char kDivider = '\x1e';
constexpr std::size_t kSettingBytes = 9;
constexpr Int kHeapBytes = Int{1} << 16;
constexpr Int kCapacity = 600;

class StringsInput {
 public:
  explicit StringsInput(std::string_view input)
      : settings_(input.substr(0, kSettingBytes)),
        all_(strings_of(input.substr(settings_.size()))),
        trial(all_, kHeapBytes) {}

  /// The next setting, from 0 to `count - 1`.
  Int setting(Int count) {
    if (settings_.empty()) return 0;
    return static_cast<unsigned char>(std::exchange(settings_, settings_.substr(1))[0]) % count;
  }
  template <class Enum>
  Enum choice() {
    return static_cast<Enum>(setting(static_cast<Int>(Enum::MAX) + 1));
  }

  const std::string& text(Int index) const { return all_[index]; }
  TrialTensor scalar(Int index) const { return trial.strings(index, 1).reshaped({}); }
  TrialTensor subjects() const { return trial.strings(2, std::ssize(all_) - 2); }
  /// The last string's bytes as numbers.
  TrialTensor numbers(DType dtype) const {
    const TrialTensor all{{dtype, {}}, {std::from_range, as_bytes(all_.back())}};
    return all.first(std::ssize(all.bytes) / size_of(dtype));
  }

  /// Now and then with a word that a damaged plan might have.
  TrialTensor table(std::span<const std::int32_t> sound, bool& is_damaged) {
    std::vector<std::int32_t> words(std::from_range, sound);
    is_damaged = setting(4) == 0 && !words.empty();
    if (is_damaged) {
      const Int place = (setting(256) * 256 + setting(256)) % std::ssize(words);
      words[place] = static_cast<std::int32_t>(Dice(setting(256) + 1).integer(words[place]));
    }
    return TrialTensor::of<std::int32_t>(DType::I32, words);
  }

 private:
  static std::vector<std::string> strings_of(std::string_view bytes) {
    std::vector<std::string> strings;
    for (const auto part : std::views::split(bytes, kDivider))
      strings.emplace_back(std::from_range, part);
    strings.resize(std::max<std::size_t>(strings.size(), 3));
    return strings;
  }

  std::string_view settings_;
  std::vector<std::string> all_;

 public:
  OpTrial trial;  // NOLINT(*-non-private-member-variables-in-classes)
};

TrialTensor integers_of(const Ints& numbers) { return TrialTensor::of<Int>(DType::I64, numbers); }

/// The entries that an op has packed, and their lengths.
std::pair<TrialTensor, TrialTensor> unpacked(const TrialTensors& results) {
  return {results[0].first(std::ranges::fold_left(results.back().as<Int>(), 0, std::plus())),
          results.back()};
}

/// Checks that a result's strings, if it has any, can be read.
void run_and_read(OpTrial& trial, const Op& op, const TrialTensors& operands) {
  const std::optional<TrialTensors> results = trial.run(op, operands);
  if (results && results->front().type.dtype == DType::String) trial.strings_in(results->front());
}

void try_function(StringsInput& input) {
  const MapStrings op{.function = input.choice<StringFunction>(), .dtype = input.choice<DType>()};
  const auto extreme = [&] { return integers_of({Dice(input.setting(256) + 1).integer(2)}); };
  run_and_read(input.trial, op, {input.subjects()});
  run_and_read(input.trial, op, {input.subjects(), input.trial.strings(0, 1)});
  run_and_read(input.trial, op, {input.subjects(), extreme(), extreme()});
}

void try_hashes(StringsInput& input) {
  const auto hash = input.choice<StringHash>();
  input.trial.run(HashStrings{.hash = hash,
                              .key = std::vector<std::uint64_t>(hash == StringHash::Sip ? 2 : 0),
                              .buckets = input.setting(256)},
                  {input.subjects()});
  input.trial.run(RankStrings{}, {input.subjects()});

  const std::vector<std::string> keys = input.trial.strings_in(input.subjects());
  Graph graph;
  const Expr slots = table_slots(string_constant(
      graph, {std::ssize(keys)}, std::vector<std::string_view>(std::from_range, keys)));
  bool is_damaged = false;
  const auto found = input.trial.run(
      LookUpStrings{}, {input.subjects(), input.subjects(),
                        input.table(slots.value().elements<std::int32_t>(), is_damaged)});
  for (const auto& [key, place] : std::views::zip(keys, found.value()[0].as<Int>()))
    expect(is_damaged || keys.at(place) == key, "a table finds its keys");
}

void try_formatting(StringsInput& input) {
  const FormatNumbers op{
      .notation = input.choice<Notation>(),
      .width = input.setting(256) - 1,
      .precision = input.setting(256) - 1,
      .fill = static_cast<std::uint8_t>(std::string_view("\0 +-0#x", 7)[input.setting(7)])};
  const auto dtype = input.choice<DType>();
  run_and_read(input.trial, op, {dtype == DType::String ? input.subjects() : input.numbers(dtype)});
}

void try_cases(StringsInput& input) {
  const auto mapping = input.setting(2) == 0 ? tf::lower_case_mapping() : tf::upper_case_mapping();
  bool is_damaged = false;
  run_and_read(input.trial, MapCase{}, {input.subjects(), input.table(mapping, is_damaged)});
}

void try_tokens(StringsInput& input) {
  OpTrial& trial = input.trial;
  const SplitStrings split{.splitting = input.choice<Splitting>(),
                           .most_splits = input.setting(4) - 1,
                           .capacity = kCapacity};
  const auto parts = trial.run(split, {input.subjects(), input.scalar(0)});
  if (!parts) return;
  const auto [tokens, lengths] = unpacked(*parts);
  const auto joins = trial.run(JoinStrings{}, {tokens, lengths, input.scalar(0)});
  const bool loses_nothing = split.splitting == Splitting::AtSeparator && !input.text(0).empty();
  expect(!loses_nothing || !joins ||
             trial.strings_in(joins->front()) == trial.strings_in(input.subjects()),
         "joining undoes splitting");
  const NGrams grams{.widths = {1 + input.setting(4), 1 + input.setting(9)},
                     .pad_width = input.setting(5) - 1,
                     .keeps_short = input.setting(2) == 0,
                     .capacity = kCapacity};
  run_and_read(trial, grams, {tokens, lengths, trial.strings(0, 3)});
}

void try_unicode(StringsInput& input) {
  OpTrial& trial = input.trial;
  const DecodeStrings decode{.encoding = input.choice<Encoding>(),
                             .on_invalid = input.choice<OnInvalid>(),
                             .replacement = input.setting(256) * 4099,
                             .refuses_controls = input.setting(2) == 0,
                             .capacity = kCapacity};
  const EncodeStrings encode{.encoding = input.choice<Encoding>(),
                             .on_invalid = input.choice<OnInvalid>(),
                             .replacement = decode.replacement};
  if (const auto decoded = trial.run(decode, {input.subjects()})) {
    const auto [points, lengths] = unpacked(*decoded);
    run_and_read(trial, encode, {points, lengths});
  }
  const TrialTensor any = input.numbers(DType::I32);
  run_and_read(trial, encode, {any, integers_of({any.type.count()})});
}

void try_segments(StringsInput& input) {
  const auto small = [&](Int index) {
    Ints numbers;
    for (const char byte : input.text(index))
      numbers.push_back(static_cast<unsigned char>(byte) % 8 - 1);
    return integers_of(numbers);
  };
  const auto column = [](const TrialTensor& vector) {
    return vector.reshaped({vector.type.count(), 1});
  };
  const auto [lengths, others, entries] = std::tuple(small(0), small(1), small(2));
  const Int count = input.setting(32);
  const auto update = input.choice<Update>();
  OpTrial& trial = input.trial;
  trial.run(SegmentPlaces{.count = count}, {lengths});
  trial.run(SegmentRepeat{.count = count}, {column(others), lengths});
  trial.run(SegmentGather{}, {column(entries), lengths, entries, others});
  trial.run(SegmentScatter{update, count}, {column(entries), lengths, others, integers_of({1})});
  trial.run(SegmentScatter{update, count},
            {column(entries), lengths, others, integers_of({1}), entries});
  trial.run(SegmentReduce{.update = update}, {column(entries), lengths, integers_of({1})});
  trial.run(SegmentReduce{.update = update}, {column(others), lengths, integers_of({1}), entries});
}

void try_regex(StringsInput& input) {
  const auto use = input.choice<RegexUse>();
  const std::string& rewrite = input.text(1);
  regex::Program program;
  const bool is_compiled = succeeds([&] {
    program = use == RegexUse::FullMatch
                  ? regex::program_to_match(input.text(0))
                  : regex::program_to_search(input.text(0), regex::highest_group(rewrite));
  });
  if (!is_compiled) return;
  bool is_damaged = false;
  TrialTensors operands = {input.subjects(), input.table(program.words, is_damaged)};
  if (use != RegexUse::FullMatch) operands.push_back(input.scalar(1));
  const auto results = input.trial.run(Regex{.use = use, .groups = program.groups}, operands);
  if (!results || is_damaged) return;

  const RE2 pattern(input.text(0), RE2::Quiet);
  std::vector<std::string> strings = input.trial.strings_in(input.subjects());
  if (use == RegexUse::FullMatch) {
    for (const auto& [string, matches] :
         std::views::zip(strings, results->front().as<std::uint8_t>()))
      expect((matches != 0) == RE2::FullMatch(string, pattern), "a pattern matches as in RE2");
    return;
  }
  for (std::string& string : strings) {
    if (use == RegexUse::ReplaceAll) RE2::GlobalReplace(&string, pattern, rewrite);
    if (use == RegexUse::ReplaceFirst) RE2::Replace(&string, pattern, rewrite);
  }
  expect(input.trial.strings_in(results->front()) == strings, "a pattern replaces as in RE2");
}

constexpr std::array kTrials = {try_function, try_hashes,  try_formatting, try_cases,
                                try_tokens,   try_unicode, try_segments,   try_regex};

}  // namespace

void try_input(Bytes input) {
  StringsInput strings(as_text(input));
  kTrials[strings.setting(std::ssize(kTrials))](strings);
}

std::string mutated_input(Bytes input, Dice& /*dice*/) {
  constexpr std::size_t kLongest = 512;
  return mutated_bytes(as_text(input)).substr(0, kLongest);
}

}  // namespace tfc::fuzz
