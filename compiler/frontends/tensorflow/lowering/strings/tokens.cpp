// Strings split into tokens, and tokens joined again.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/segments.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "schema/string_ref.hpp"

namespace tfc::tf {
namespace {

/// The fewest bytes from the start of one part to that of the next.
double least_pitch(Splitting splitting, Expr separator) {
  if (!separator.is_constant()) return 1;
  const auto length = static_cast<double>(strings_in(separator)[0].size());
  if (splitting == Splitting::AtSeparator) return length > 0 ? length : 2;
  return splitting == Splitting::AtRunsOfBytes && length > 0 ? 2 : 1;
}

Exprs sparse_tokens(NodeContext& node, const SplitStrings& op) {
  const Expr strings = node.strings(0);
  const Expr separator = node.strings(1);
  expect_rank(strings, 1, "input");
  expect_rank(separator, 0, "separator");
  const Dim rows = strings.count();
  const StringExtent bytes = node.scope().strings().of(strings);
  const double pitch = least_pitch(op.splitting, separator);
  PartitionBounds bounds{bytes.longest / pitch + 1,
                         bytes.total / pitch + static_cast<double>(rows.most())};
  if (op.most_splits >= 0) {
    // The rest after the last split is a part even if it is empty.
    bounds = {std::min(bounds.in_a_row, static_cast<double>(op.most_splits)) + 1,
              bounds.in_all + static_cast<double>(rows.most())};
  }
  const auto [values, partition] =
      add_packing_op(node.scope(), op, {strings, separator}, rows, bounds);
  const SparseRows matrix = packed_left(node.scope(), partition);
  return {sparse_indices(node.scope(), matrix), values[0],
          integers(node.graph(), {rows, matrix.width.value()})};
}

Exprs lower_split_at_bytes(NodeContext& node) {
  const bool skips_empty = node.flag("skip_empty", true);
  return sparse_tokens(node,
                       {.splitting = skips_empty ? Splitting::AtRunsOfBytes : Splitting::AtAnyByte,
                        .most_splits = -1});
}

Exprs lower_split_at_separator(NodeContext& node) {
  return sparse_tokens(
      node, {.splitting = Splitting::AtSeparator, .most_splits = node.integer("maxsplit", -1)});
}

Exprs lower_n_grams(NodeContext& node) {
  const Expr tokens = node.strings(0);
  expect_rank(tokens, 1, "data");
  const Partition rows = checked_partition(node.scope(), node.input(1), tokens.count());
  const NGrams op{.widths = node.attribute("ngram_widths").ints,
                  .pad_width = std::max<Int>(node.integer("pad_width"), -1),
                  .keeps_short = node.flag("preserve_short_sequences")};
  const std::array marks = {node.string("separator"), node.string("left_pad"),
                            node.string("right_pad")};

  // Each width gives an n-gram for each token, and with pads up to one less than itself more.
  const auto widths = static_cast<double>(std::max<std::size_t>(op.widths.size(), 1));
  double more = 0;
  for (const Int width : op.widths)
    more += op.pad_width == 0 ? 0 : static_cast<double>(std::max<Int>(width, 1) - 1);
  const PartitionBounds bounds{widths * most_in_a_row(node.scope(), rows) + more,
                               widths * static_cast<double>(tokens.count().most()) +
                                   more * static_cast<double>(rows.rows().most())};
  const Expr packed_marks =
      string_constant(node.graph(), {3}, std::vector<std::string_view>(std::from_range, marks));
  const auto [values, partition] =
      add_packing_op(node.scope(), op, {tokens, rows.lengths, packed_marks}, rows.rows(), bounds);
  return {values[0], cast(row_splits(node.scope(), partition), node.input(1).dtype())};
}

Expr separator_of(NodeContext& node) {
  return string_scalar(node.graph(), node.string("separator", ""));
}

Exprs lower_join(NodeContext& node) {
  Exprs pieces;
  for (const Expr piece : node.inputs()) {
    if (!pieces.empty() && !node.string("separator", "").empty())
      pieces.push_back(separator_of(node));
    pieces.push_back(piece);
  }
  node.ignore({"separator"});
  return {map_strings(StringFunction::Concatenate, pieces)};
}

/// Of the axes that it joins, the first changes fastest.
Exprs lower_reduce_join(NodeContext& node) {
  const Expr x = node.strings(0);
  Ints axes = node.known_ints(1);
  for (Int& axis : axes) axis = dimension_of(axis, x.rank());
  Ints order = iota(x.rank());
  std::erase_if(order, [&](Int dim) { return std::ranges::contains(axes, dim); });
  const Dims kept = permuted(x.shape(), order);
  order.append_range(std::views::reverse(axes));
  const Partition rows =
      even_partition(node.scope(), product(kept), product(permuted(x.shape(), axes)));
  const Expr joins =
      make(JoinStrings{}, {flattened(transpose(x, order)), rows.lengths, separator_of(node)});
  Dims shape = x.shape();
  for (const Int axis : axes) shape[axis] = 1;
  return {reshape(joins, node.flag("keep_dims") ? shape : kept)};
}

/// TensorFlow's join of segments puts no separator after the empty strings that a row begins with.
Expr joined_from_first_text(Expr pieces, const Partition& rows, Expr separator) {
  const Expr joins = make(JoinStrings{}, {pieces, rows.lengths, separator});
  const Int gap = std::ssize(strings_in(separator)[0]);
  if (gap == 0) return joins;
  const Expr none = size_scalar(pieces.graph(), kMaxElements);
  const Expr has_text = less(0, map_strings(StringFunction::Length, {pieces}));
  const Expr first =
      reduced_rows(select(has_text, places_in_rows(rows), none), rows, Update::Min, none);
  const Expr skipped = minimum(first, maximum(rows.lengths - 1, 0)) * gap;
  return map_strings(StringFunction::Substring,
                     {joins, skipped, size_scalar(pieces.graph(), StringRef::kMostBytes)});
}

Exprs lower_segment_join(NodeContext& node) {
  const Expr ids = flattened(node.indices(1));
  const Dim count = node.size(2);
  const Dims entry = dims_of(node.strings(0), node.input(1).rank());
  Expr entries = reshape(conformed(node.strings(0), joined(node.input(1).shape(), entry),
                                   "its data do not fit its segment ids"),
                         {ids.count(), product(entry)});
  std::optional<Partition> rows = partition_of_row_ids(node.scope(), ids);
  if (!rows || rows->rows() != count) {
    check_all(is_within(ids, 0, count - 1), "a segment id is out of range");
    entries = gather(entries, make(Sort{.count = ids.count()}, {-ids}));
    rows = {combine_segments(filled(ids, ids.shape(), 1), ids, count, Update::Add), ids.count()};
  }
  if (entry.empty()) return {joined_from_first_text(flattened(entries), *rows, separator_of(node))};
  // Each column is joined by itself.
  const Dim columns = product(entry);
  const Partition all{flattened(broadcast_to(rows->lengths, {columns, count})),
                      columns * rows->total};
  const Expr joins =
      joined_from_first_text(flattened(swapped(entries, 0, 1)), all, separator_of(node));
  return {reshape(swapped(reshape(joins, {columns, count}), 0, 1), joined({count}, entry))};
}

}  // namespace

OpFamily token_ops() {
  constexpr OpFacts kSplitFacts{.outputs = "indices values shape",
                                .result_dtypes = "DT_INT64 DT_STRING DT_INT64"};
  std::vector<OpRow> rows = {
      {{"StringSplit"}, lower_split_at_bytes, kSplitFacts},
      {{"StringSplitV2"}, lower_split_at_separator, kSplitFacts},
      {{"StringNGrams"}, lower_n_grams, {.outputs = "ngrams ngrams_splits", .ignored = "Tsplits"}},
      {{"StringJoin"}, lower_join, {.ignored = "N", .result_dtypes = "DT_STRING"}},
      {{"ReduceJoin"}, lower_reduce_join, {.result_dtypes = "DT_STRING"}},
      {{"UnsortedSegmentJoin"},
       lower_segment_join,
       {.ignored = "Tindices Tnumsegments", .result_dtypes = "DT_STRING"}},
  };
  return {.title = "Splitting and joining strings", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
