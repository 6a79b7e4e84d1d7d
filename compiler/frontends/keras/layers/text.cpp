// TextVectorization, which cleans strings, splits them into tokens, and looks those up.

#include <numeric>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/lookup.hpp"

namespace tfc::keras {
namespace {

/// The tokens of strings, or their indices.
struct TokenRows {
  Expr values;
  Partition partition;
};

/// One of Keras's own ways to do a step, or empty if the step is left out.
std::string text_step(LayerCall& call, std::string_view key,
                      std::initializer_list<std::string_view> choices) {
  require(!call.value(key).is_structured(),
          "its '{}' is a function, whose code is not in the file. {}", key, kExportRemedy);
  return call.has(key) ? call.choice(key, choices) : "";
}

Expr standardized_text(LayerCall& call) {
  Expr strings = call.tensor("#0");
  require(is_string(strings), "its input must hold strings");
  const std::string way =
      text_step(call, "standardize", {"lower_and_strip_punctuation", "lower", "strip_punctuation"});
  if (way.starts_with("lower")) strings = map_strings(StringFunction::Lower, {strings});
  if (!way.ends_with("punctuation")) return strings;
  return call.op("StaticRegexReplace", {strings},
                 {{"pattern", tf::of_string("[[:punct:]]")}, {"rewrite", tf::of_string("")}});
}

TokenRows words_of(LayerCall& call, Expr strings) {
  const Exprs matrix = call.ops("StringSplitV2", {strings, string_scalar(call.graph(), "")});
  return {matrix[1], sparse_rows_of(call.scope(), matrix[0]).value().partition};
}

TokenRows characters_of(LayerCall& call, Expr strings) {
  const Exprs decoded =
      call.ops("UnicodeDecode", {strings}, {{"input_encoding", tf::of_string("UTF-8")}});
  const Dim count = decoded[1].count();
  const Expr each_alone = row_splits(call.scope(), even_partition(call.scope(), count, 1));
  return {call.op("UnicodeEncode", {decoded[1], each_alone},
                  {{"output_encoding", tf::of_string("UTF-8")}}),
          checked_partition(call.scope(), decoded[0], count)};
}

/// One number stands for all widths up to it.
Ints n_gram_widths(LayerCall& call) {
  if (call.value("ngrams").is_array()) return call.integers("ngrams");
  check_unrolled(call.count("ngrams"));
  Ints widths(call.count("ngrams"));
  std::ranges::iota(widths, 1);
  return widths;
}

TokenRows n_grams_in_rows(LayerCall& call, const TokenRows& tokens) {
  const Exprs results =
      call.ops("StringNGrams", {tokens.values, row_splits(call.scope(), tokens.partition)},
               {{"ngram_widths", tf::of_ints(n_gram_widths(call))},
                {"separator", tf::of_string(" ")},
                {"left_pad", tf::of_string("")},
                {"right_pad", tf::of_string("")},
                {"pad_width", tf::of_int(0)},
                {"preserve_short_sequences", tf::of_flag(false)}});
  return {results[0], checked_partition(call.scope(), results[1], results[0].count())};
}

/// Along the last dimension.
Expr dense_n_grams(LayerCall& call, Expr tokens) {
  require(tokens.rank() > 0, "its input is a scalar");
  const Dims batch = dims_of(tokens, 0, -1);
  const Dim length = tokens.shape().back();
  const Dim rows = product(batch);
  const auto [values, partition] =
      n_grams_in_rows(call, {flattened(tokens), even_partition(call.scope(), rows, length)});
  Dim count = 0;
  for (const Int width : n_gram_widths(call)) count = count + greatest_of(length - (width - 1), 0);
  return reshape(dense_rows(values, {partition}, count, string_scalar(call.graph(), "")),
                 joined(batch, {count}));
}

/// In Keras 2, an output mode of None gives the tokens themselves.
bool looks_tokens_up(const Layer& layer) { return !member(layer.config, "output_mode").is_null(); }

Lookup text_lookup(LayerCall& call) { return {call, {.mask_token = "", .unknown_token = "[UNK]"}}; }

/// Each string is one token.
Exprs vectorized_tokens(LayerCall& call, Expr tokens) {
  if (call.has("ngrams")) tokens = dense_n_grams(call, tokens);
  if (!looks_tokens_up(call.layer())) return {tokens};
  const Lookup lookup = text_lookup(call);
  Expr indices = lookup.indices_of(tokens);
  if (call.has("output_sequence_length")) {
    const Int axis = dimension_of(-1, indices.rank());
    const Dim length = call.count("output_sequence_length");
    indices = fitted(indices, axis,
                     call.flag("ragged") ? least_of(length, indices.shape()[axis]) : length);
  }
  return encoded(call, indices, lookup.encoding());
}

std::string_view text_components(const Layer& layer) {
  const bool is_ragged = !looks_tokens_up(layer) || layer.has("ragged") ||
                         member(layer.config, "output_mode") == "one_hot";
  return is_ragged && !member(layer.config, "split").is_null() ? "values row_splits"
                                                               : sparse_components(layer);
}

Exprs ragged_result(LayerCall& call, TokenRows rows, const Dims& batch) {
  require(call.gives_components() && batch.size() == 1 && !call.flag("sparse"),
          "its result is ragged, which only an output of the model can be, with a row for each of "
          "a vector of strings. {}",
          kExportRemedy);
  if (call.has("output_sequence_length")) {
    const Int length = call.count("output_sequence_length");
    const Partition cut = measured_partition(
        call.scope(), minimum(rows.partition.lengths, length),
        {static_cast<double>(length), static_cast<double>(rows.partition.total.most())});
    rows = {refitted_rows(rows.values, rows.partition, cut, scalar_like(rows.values, 0)), cut};
  }
  return {rows.values, row_splits(call.scope(), rows.partition)};
}

/// `batch` is the shape of the strings that were split.
Exprs vectorized_rows(LayerCall& call, TokenRows rows, const Dims& batch) {
  if (call.has("ngrams")) rows = n_grams_in_rows(call, rows);
  if (!looks_tokens_up(call.layer())) return ragged_result(call, rows, batch);
  const Lookup lookup = text_lookup(call);
  const EncodingOptions& encoding = lookup.encoding();
  const std::string mode = output_mode(call);
  rows.values = lookup.indices_of(rows.values);
  if (mode == "one_hot") {
    rows.values = cast(one_hot_flags(rows.values, encoding.depth, -1), encoding.dtype);
    return ragged_result(call, rows, batch);
  }
  if (mode != "int") {
    require(batch.size() <= 1, "it counts the tokens only of a vector of strings");
    return counted(call, rows.values, rows.partition, batch, encoding);
  }
  require(!call.flag("sparse"), "its indices cannot be sparse");
  if (call.flag("ragged")) return ragged_result(call, rows, batch);
  const Dim width = call.has("output_sequence_length") ? call.count("output_sequence_length")
                                                       : widest_row(call.scope(), rows.partition);
  return {reshape(dense_rows(rows.values, {rows.partition}, width, scalar_like(rows.values, 0)),
                  joined(batch, {width}))};
}

Exprs lower_text_vectorization(LayerCall& call) {
  require(looks_tokens_up(call.layer()) || !call.flag("sparse"), "its tokens cannot be sparse");
  const Expr strings = standardized_text(call);
  const std::string split = text_step(call, "split", {"whitespace", "character"});
  if (split.empty()) return vectorized_tokens(call, strings);
  require(
      strings.rank() <= 1 || strings.shape().back().is(1),
      "the last dimension of its input must have extent 1; check the shapes given with --input");
  const auto tokens_of = split == "character" ? characters_of : words_of;
  return vectorized_rows(call, tokens_of(call, flattened(strings)),
                         strings.rank() > 1 ? dims_of(strings, 0, -1) : strings.shape());
}

}  // namespace

LayerFamily text_layers() {
  return {
      .title = "Text",
      .rows = {{.names = "TextVectorization",
                .lower = lower_text_vectorization,
                .ignored = "max_tokens pad_to_max_tokens idf_weights encoding vocabulary ragged "
                           "vocabulary_size has_input_vocabulary output_mode "
                           "output_sequence_length",
                .components = text_components}}};
}

}  // namespace tfc::keras
