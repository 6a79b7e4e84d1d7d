// The functions of single strings, and numbers as text.

#include <algorithm>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/int32_vector.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/unicode_tables.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_string_function(NodeContext& node, StringFunction function) {
  return {map_strings(function, {node.strings(0)})};
}

Exprs lower_letter_case(NodeContext& node, StringFunction for_ascii) {
  if (node.choice("encoding", {"", "utf-8"}).empty()) return lower_string_function(node, for_ascii);
  const std::span<const std::int32_t> mapping =
      for_ascii == StringFunction::Lower ? lower_case_mapping() : upper_case_mapping();
  return {make(MapCase{}, {node.strings(0), int32_vector(node.graph(), mapping)})};
}

bool counts_bytes(NodeContext& node) {
  return node.choice("unit", {"BYTE", "UTF8_CHAR"}) == "BYTE";
}

Exprs lower_string_length(NodeContext& node) {
  return lower_string_function(
      node, counts_bytes(node) ? StringFunction::Length : StringFunction::CharacterCount);
}

Exprs lower_substring(NodeContext& node) {
  return {map_strings(
      counts_bytes(node) ? StringFunction::Substring : StringFunction::CharacterSubstring,
      {node.strings(0), node.indices(1), node.indices(2)})};
}

Exprs lower_encode_base64(NodeContext& node) {
  return lower_string_function(
      node, node.flag("pad") ? StringFunction::EncodePaddedBase64 : StringFunction::EncodeBase64);
}

Exprs lower_string_to_number(NodeContext& node) {
  const DType dtype = node.dtype("out_type", DType::F32);
  return {
      map_strings({.function = StringFunction::ParseNumber, .dtype = dtype}, {node.strings(0)})};
}

FormatNumbers format_of(NodeContext& node) {
  const bool is_scientific = node.flag("scientific");
  const bool is_shortest = node.flag("shortest");
  const std::string fill = node.string("fill", "");
  require(!is_scientific || !is_shortest, "it cannot be both scientific and shortest");
  require(fill.size() <= 1 && std::string_view(" +-0#").contains(fill),
          "its fill must be a space, or one of + - 0 #");
  return {.notation = is_scientific ? Notation::Scientific
                      : is_shortest ? Notation::Shortest
                                    : Notation::Fixed,
          .width = std::max<Int>(node.integer("width", -1), -1),
          .precision = std::max<Int>(node.integer("precision", -1), -1),
          .fill = static_cast<std::uint8_t>(fill.empty() ? 0 : fill[0])};
}

Exprs lower_as_string(NodeContext& node) {
  const Expr x = node.input(0);
  const FormatNumbers format = format_of(node);
  if (is_complex(x)) {
    const auto [real, imaginary] =
        ComplexParts::of(x).each([&](Expr part) { return make(format, {part}); });
    const auto mark = [&](std::string_view text) { return string_scalar(node.graph(), text); };
    return {map_strings(StringFunction::Concatenate,
                        {mark("("), real, mark(","), imaginary, mark(")")})};
  }
  if (is_string(x) && format.width <= 0) return {x};
  require(is_string(x) || is_float(x.dtype()) ||
              (format.notation == Notation::Fixed && format.precision < 0),
          "only floats have a precision or a notation");
  return {
      make(x.dtype() == DType::Bool ? FormatNumbers{.width = -1, .precision = -1} : format, {x})};
}

}  // namespace

OpFamily string_ops() {
  using enum StringFunction;
  std::vector<OpRow> rows = {
      {{"StringLower"}, with(lower_letter_case, Lower)},
      {{"StringUpper"}, with(lower_letter_case, Upper)},
      {{"StringStrip"}, with(lower_string_function, Strip)},
      {{"StringLength"}, lower_string_length, {.result_dtypes = "DT_INT32"}},
      {{"Substr"}, lower_substring},
      {{"EncodeBase64"}, lower_encode_base64},
      {{"DecodeBase64"}, with(lower_string_function, DecodeBase64)},
      {{"StringToNumber"}, lower_string_to_number, {.result_dtypes = "DT_FLOAT"}},
      {{"AsString"}, lower_as_string, {.input_dtypes = "T"}},
  };
  return {.title = "Functions of strings",
          .rows = all_following_sizes(std::move(rows)),
          .result_dtypes = "DT_STRING"};
}

}  // namespace tfc::tf
