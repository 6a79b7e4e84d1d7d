// The functions of tf.strings that were applied to a tensor of Keras 2, and give a dense one.

#include "compiler/build/formulas/strings.hpp"

#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

Expr string_operand(LayerCall& call) { return call.tensor("#0", DType::String); }

/// For a function that is an op, with perhaps one attribute of text.
LayerRow string_row(std::string_view names, std::string_view op, const std::string& key = {}) {
  return {.names = names, .lower = [op, key](LayerCall& call) {
            tf::Attributes attributes;
            if (!key.empty() && call.has(key)) attributes[key] = tf::of_string(call.string(key));
            return call.ops(op, {string_operand(call)}, attributes);
          }};
}

Exprs lower_regex_replace(LayerCall& call) {
  return call.ops("StaticRegexReplace", {string_operand(call)},
                  {{"pattern", tf::of_string(call.string("pattern"))},
                   {"rewrite", tf::of_string(call.string("rewrite"))},
                   {"replace_global", tf::of_flag(call.flag("replace_global", true))}});
}

Exprs lower_substring(LayerCall& call) {
  const Expr start = call.tensor("pos");
  return call.ops("Substr", {string_operand(call), start, call.tensor("len", start.dtype())},
                  {{"unit", tf::of_string(call.string("unit", "BYTE"))}});
}

Exprs lower_string_join(LayerCall& call) {
  return call.ops("StringJoin", call.tensors("#0"),
                  {{"separator", tf::of_string(call.string("separator", ""))}});
}

Exprs lower_to_number(LayerCall& call) {
  return call.ops("StringToNumber", {string_operand(call)},
                  {{"out_type", tf::of_dtype(call.dtype("out_type").value_or(DType::F32))}});
}

Exprs lower_as_string(LayerCall& call) {
  return call.ops("AsString", {call.tensor("#0")},
                  {{"precision", tf::of_int(call.integer("precision", -1))},
                   {"scientific", tf::of_flag(call.flag("scientific"))},
                   {"shortest", tf::of_flag(call.flag("shortest"))},
                   {"width", tf::of_int(call.integer("width", -1))},
                   {"fill", tf::of_string(call.string("fill", ""))}});
}

Exprs lower_hash_bucket(LayerCall& call) {
  return call.ops("StringToHashBucketFast", {string_operand(call)},
                  {{"num_buckets", tf::of_int(call.count("num_buckets"))}});
}

}  // namespace

LayerFamily string_operations() {
  return {.title = "Operations on strings",
          .rows = {string_row("tf.strings.lower", "StringLower", "encoding"),
                   string_row("tf.strings.upper", "StringUpper", "encoding"),
                   string_row("tf.strings.strip", "StringStrip"),
                   string_row("tf.strings.length", "StringLength", "unit"),
                   string_row("tf.strings.regex_full_match", "StaticRegexFullMatch", "pattern"),
                   {.names = "tf.strings.regex_replace", .lower = lower_regex_replace},
                   {.names = "tf.strings.substr", .lower = lower_substring},
                   {.names = "tf.strings.join", .lower = lower_string_join},
                   {.names = "tf.strings.to_number", .lower = lower_to_number},
                   {.names = "tf.strings.as_string", .lower = lower_as_string},
                   {.names = "tf.strings.to_hash_bucket_fast", .lower = lower_hash_bucket}}};
}

}  // namespace tfc::keras
