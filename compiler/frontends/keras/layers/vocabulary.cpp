#include "compiler/frontends/keras/layers/vocabulary.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/strings.hpp"

namespace tfc::keras {
namespace {

using Lines = std::vector<std::string>;

/// Python on Windows writes files in a code page, which the archive does not name.
void expect_utf8(const std::string& content) {
  try {
    std::ignore = Json(content).dump();
  } catch (const Json::type_error&) {
    fail(
        "its vocabulary is not in UTF-8; load and save the model on the system that wrote it, and "
        "for the saving set PYTHONUTF8=1");
  }
}

/// Of the file that Keras writes into an archive, and reads with Python.
Lines lines_of_asset(const std::string& content, Release release) {
  expect_utf8(content);
  std::vector<std::pair<std::string_view, std::string_view>> breaks = {{"\r\n", "\n"},
                                                                       {"\r", "\n"}};
  if (release.reads_unicode_lines()) {
    for (const char* mark : {"\v", "\f", "\x1C", "\x1D", "\x1E", "\u0085", "\u2028", "\u2029"})
      breaks.emplace_back(mark, "\n");
  }
  Lines lines = absl::StrSplit(absl::StrReplaceAll(content, breaks), '\n');
  while (release.reads_unicode_lines() && !lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// Of a file that a config names, which TensorFlow reads.
Lines lines_of_named_file(const std::string& content) {
  Lines lines = absl::StrSplit(absl::StrReplaceAll(content, {{"\r", ""}}), '\n');
  if (lines.back().empty()) lines.pop_back();
  require(!std::ranges::contains(lines, ""), "its vocabulary's file has an empty line");
  return lines;
}

std::vector<Json> tokens_in_lines(Lines lines, DType dtype) {
  std::vector<Json> tokens;
  for (std::string& line : lines) {
    Int number = 0;
    require(dtype == DType::String || absl::SimpleAtoi(line, &number),
            "its vocabulary has a line that is no integer");
    tokens.push_back(dtype == DType::String ? Json(std::move(line)) : Json(number));
  }
  return tokens;
}

std::vector<Json> stored_tokens(LayerCall& call, DType dtype) {
  const Json& given = elements_in(call.value("vocabulary"));
  if (given.is_array()) {
    std::vector<Json> tokens;
    for (const Json& token : given) tokens.push_back(elements_in(token));
    return tokens;
  }
  if (const std::shared_ptr<const std::string>& content = call.layer().vocabulary) {
    return tokens_in_lines(given.is_string() ? lines_of_named_file(*content)
                                             : lines_of_asset(*content, call.release()),
                           dtype);
  }
  const Weight* stored = call.next_weight();
  require(dtype == DType::I64 && stored != nullptr && stored->value.type.dtype == dtype,
          "the file does not have its vocabulary; save the model as a .keras file");
  const Ints numbers = call.weight({kAnyExtent}, dtype).ints();
  return {numbers.begin(), numbers.end()};
}

/// Keras puts its tokens in a NumPy array, whose strings lose the zero bytes at their ends.
void drop_trailing_zeros(std::vector<Json>& tokens) {
  for (Json& token : tokens) {
    if (auto* string = token.get_ptr<std::string*>())
      string->erase(string->find_last_not_of('\0') + 1);
  }
}

/// Keras does not load a vocabulary that has a token twice.
void expect_distinct(const std::vector<Json>& tokens, const Json& mask_token) {
  std::unordered_set<Json> seen(tokens.size());
  seen.emplace(mask_token);
  for (const Json& token : tokens) {
    if (seen.emplace(token).second) continue;
    fail(
        "its vocabulary has {} twice, or has it beside its mask_token, so Keras cannot load it "
        "either. Tokens with line breaks do that to an adapted layer; build it with "
        "vocabulary=layer.get_vocabulary()",
        excerpt_of(token));
  }
}

}  // namespace

Vocabulary vocabulary_of(LayerCall& call, DType dtype, std::vector<Json> special,
                         const Json& mask_token) {
  Vocabulary vocabulary{.special = std::move(special), .tokens = stored_tokens(call, dtype)};
  std::vector<Json>& tokens = vocabulary.tokens;
  check_table_size(std::ssize(tokens));
  const Json& given = elements_in(call.value("vocabulary"));
  if (given.is_string()) {
    const Int size = call.integer("vocabulary_size", vocabulary.size());
    require(size == vocabulary.size(),
            "its vocabulary's file has {} lines, but had {} when the model was saved; put that "
            "file beside the model",
            tokens.size(), size - std::ssize(vocabulary.special));
    expect_distinct(tokens, nullptr);
    return vocabulary;
  }
  drop_trailing_zeros(tokens);
  // In Python, bytes equal no string.
  const bool has_bytes = given.is_array() && !given.empty() && given.back().is_object();
  vocabulary.lists_special =
      (!has_bytes || dtype != DType::String) &&
      std::ranges::mismatch(vocabulary.special, tokens).in1 == vocabulary.special.end();
  if (vocabulary.lists_special)
    tokens.erase(tokens.begin(), tokens.begin() + std::ssize(vocabulary.special));
  require(!tokens.empty(), "its vocabulary is empty; adapt the layer, and save the model again");
  expect_distinct(tokens, has_bytes ? Json() : mask_token);
  return vocabulary;
}

Expr token_constant(Graph& graph, std::span<const Json> tokens, DType dtype) {
  Ints numbers;
  std::vector<std::string_view> strings;
  for (const Json& token : tokens) {
    if (dtype == DType::String ? !token.is_string() : !token.is_number_integer())
      fail("its token {} is not of dtype {}", excerpt_of(token), name_of(dtype));
    if (dtype == DType::String) {
      strings.emplace_back(token.get_ref<const std::string&>());
    } else {
      numbers.push_back(token.get<Int>());
    }
  }
  const Shape shape = {std::ssize(tokens)};
  return dtype == DType::String ? string_constant(graph, shape, strings)
                                : constant(graph, {dtype, shape}, numbers);
}

}  // namespace tfc::keras
