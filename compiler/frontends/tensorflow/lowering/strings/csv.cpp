// Records of comma-separated values.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/int32_vector.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/regex/program.hpp"

namespace tfc::tf {
namespace {

constexpr std::string_view kQuote = R"(")";
constexpr std::string_view kDoubledQuote = R"("")";

bool has_quotes(NodeContext& node) { return node.flag("use_quote_delim", true); }

/// The first `width` fields of each record, as a matrix.
Expr fields_of(NodeContext& node, Int width, bool allows_more) {
  const Expr records = flattened(node.strings(0));
  const std::string separator = node.string("field_delim", ",");
  require(separator.size() == 1, "its field_delim must be one byte");
  // One field more shows that a record has too many.
  const SplitStrings op{
      .splitting = has_quotes(node) ? Splitting::IntoQuotedFields : Splitting::IntoFields,
      .most_splits = allows_more ? width : width + 1};
  const auto [values, partition] =
      add_packing_op(node.scope(), op, {records, string_scalar(node.graph(), separator)},
                     records.count(), {.in_a_row = static_cast<double>(op.most_splits)});
  check_all(equal(partition.lengths, width), text("a record does not have its {} fields", width));
  return dense_rows(values[0], {.partition = partition}, width, string_scalar(node.graph(), ""));
}

std::string with_doubled_quotes(std::string_view field) {
  return field | std::views::split(kQuote) | std::views::join_with(kDoubledQuote) |
         std::ranges::to<std::string>();
}

Expr is_missing(NodeContext& node, Expr fields) {
  const Expr is_empty = equal(map_strings(StringFunction::Length, {fields}), 0);
  std::string mark = node.string("na_value", "");
  if (mark.empty()) return is_empty;
  if (has_quotes(node)) mark = with_doubled_quotes(mark);
  return either(is_empty,
                map_strings(StringFunction::Equal, {fields, string_scalar(node.graph(), mark)}));
}

Expr with_single_quotes(Expr fields) {
  const regex::Program program = regex::program_to_search(kDoubledQuote, 0);
  return make(
      Regex{.use = RegexUse::ReplaceAll, .groups = program.groups},
      {fields, int32_vector(fields.graph(), program.words), string_scalar(fields.graph(), kQuote)});
}

/// An empty `fallback` makes the column required.
Expr column_values(NodeContext& node, Expr fields, Int column, Expr fallback) {
  require(fallback.is_empty() || fallback.count().is(1), "column {} has several defaults", column);
  const Expr lacks_value = is_missing(node, fields);
  Expr values = fields;
  if (!is_string(fallback)) {
    values = map_strings({.function = StringFunction::ParseNumber, .dtype = fallback.dtype()},
                         {select(lacks_value, string_scalar(node.graph(), "0"), fields)});
  } else if (has_quotes(node)) {
    values = with_single_quotes(fields);
  }
  if (!fallback.is_empty()) return select(lacks_value, reshape(fallback, {}), values);
  check_all(negated(lacks_value), text("a record lacks column {}, which has no default", column));
  return values;
}

Exprs lower_decode_csv(NodeContext& node) {
  const Int count = node.input_count() - 1;
  const Ints& selected = node.attribute("select_cols").ints;
  const Ints columns = selected.empty() ? iota(count) : selected;
  require(count > 0 && std::ssize(columns) == count && columns.front() >= 0 &&
              columns.back() < kMaxElements &&
              std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end(),
          "its select_cols must rise, with one for each default");
  const Expr fields = fields_of(node, columns.back() + 1, /*allows_more=*/!selected.empty());
  Exprs results;
  for (const auto [index, column] : std::views::enumerate(columns)) {
    const Expr values = column_values(node, flattened(slice_along(fields, 1, column, 1)), column,
                                      node.input(1 + index));
    results.push_back(reshape(values, node.input(0).shape()));
  }
  return results;
}

}  // namespace

OpFamily csv_ops() {
  std::vector<OpRow> rows = {
      {{"DecodeCSV"}, lower_decode_csv, {.outputs = "output:OUT_TYPE", .ignored = "OUT_TYPE"}},
  };
  return {.title = "CSV", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
