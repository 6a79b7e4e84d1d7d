// Strings as code points or as raw bytes, and back.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/int32_vector.hpp"
#include "compiler/frontends/tensorflow/lowering/strings/unicode_tables.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "kernels/contract/utf8.hpp"

namespace tfc::tf {
namespace {

struct EncodingNames {
  Encoding encoding;
  /// The fewest of a character.
  Int bytes;
  /// ICU looks at nothing but the letters and the digits of a name.
  std::string_view names;
};

constexpr auto kEncodingNames = std::to_array<EncodingNames>({
    {Encoding::Utf8, 1, "utf8"},
    {Encoding::Utf16Be, 2, "utf16be"},
    {Encoding::Utf16Le, 2, "utf16le"},
    {Encoding::Utf32Be, 4, "utf32be"},
    {Encoding::Utf32Le, 4, "utf32le"},
    {Encoding::Latin1, 1, "iso88591 latin1 l1"},
    {Encoding::Ascii, 1, "usascii ascii"},
});

Encoding input_encoding(NodeContext& node) {
  const std::string given = node.string("input_encoding");
  std::string name;
  for (const char byte : given) {
    if (byte >= 'A' && byte <= 'Z') name += static_cast<char>(byte - 'A' + 'a');
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9')) name += byte;
  }
  for (const EncodingNames& row : kEncodingNames) {
    if (std::ranges::contains(words_in(row.names), name)) return row.encoding;
  }
  fail(
      "the encoding '{}' is not supported; convert the text before the model, and name UTF-8, "
      "UTF-16-BE, UTF-16-LE, UTF-32-BE, UTF-32-LE, ISO-8859-1 or US-ASCII",
      given);
}

OnInvalid errors_of(NodeContext& node) {
  const std::string errors = node.choice("errors", {"replace", "strict", "ignore"});
  if (errors == "replace") return OnInvalid::Replace;
  return errors == "strict" ? OnInvalid::Fail : OnInvalid::Ignore;
}

Int replacement_of(NodeContext& node) {
  return node.integer("replacement_char", kReplacementCharacter);
}

DecodeStrings decoding_of(NodeContext& node) {
  return {.encoding = input_encoding(node),
          .on_invalid = errors_of(node),
          .replacement = replacement_of(node),
          .refuses_controls = node.flag("replace_control_characters")};
}

EncodeStrings encoding_of(NodeContext& node) {
  const std::string name = node.choice("output_encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE"});
  const EncodeStrings op{.encoding = name == "UTF-8"       ? Encoding::Utf8
                                     : name == "UTF-16-BE" ? Encoding::Utf16Be
                                                           : Encoding::Utf32Be,
                         .on_invalid = errors_of(node),
                         .replacement = replacement_of(node)};
  require(
      op.on_invalid != OnInvalid::Replace || !is_surrogate(static_cast<CodePoint>(op.replacement)),
      "its replacement_char is a surrogate; use a character such as 0xFFFD");
  return op;
}

/// A row of code points, and one of their offsets, for each of the strings.
PackedRows decoded(Scope& scope, const DecodeStrings& op, Expr strings) {
  const StringExtent extent = scope.strings().of(strings);
  const auto bytes = static_cast<double>(
      std::ranges::find(kEncodingNames, op.encoding, &EncodingNames::encoding)->bytes);
  // The last character of each may be cut short.
  const double missing = (bytes - 1) * static_cast<double>(strings.count().most());
  return add_packing_op(scope, op, {flattened(strings)}, strings.count(),
                        {(extent.longest + bytes - 1) / bytes, (extent.total + missing) / bytes});
}

Exprs lower_unicode_decode(NodeContext& node, bool gives_offsets) {
  constexpr Int kFirstPrintable = 32;
  DecodeStrings op = decoding_of(node);
  // Here, even a strict decoding only replaces control characters.
  const bool replaces_later =
      op.on_invalid == OnInvalid::Fail && std::exchange(op.refuses_controls, false);
  const auto [values, partition] = decoded(node.scope(), op, node.strings(0));
  const Expr points = values[0];
  Exprs results = {
      cast(row_splits(node.scope(), partition), node.dtype("Tsplits", DType::I64)),
      replaces_later ? select(less(points, kFirstPrintable), op.replacement, points) : points};
  if (gives_offsets) results.push_back(values[1]);
  return results;
}

Exprs lower_unicode_encode(NodeContext& node) {
  const Expr points = node.input(0);
  expect_rank(points, 1, "values");
  const Partition rows = checked_partition(node.scope(), node.input(1), points.count());
  return {make(encoding_of(node), {points, rows.lengths})};
}

Exprs lower_unicode_transcode(NodeContext& node) {
  const auto [values, rows] = decoded(node.scope(), decoding_of(node), node.strings(0));
  return {reshape(make(encoding_of(node), {values[0], rows.lengths}), node.input(0).shape())};
}

Exprs lower_unicode_script(NodeContext& node) {
  const Expr points = node.input(0);
  const Expr starts = int32_vector(node.graph(), script_starts());
  const Expr passed = search(starts, flattened(points), /*passes_equal=*/true);
  // A negative number has passed no start, and is as invalid as one that has passed all.
  const Expr place = select(equal(passed, 0), starts.count(), passed) - 1;
  return {reshape(gather(int32_vector(node.graph(), script_codes()), place), points.shape())};
}

/// The bytes of each string, cut or padded to `count` numbers.
Expr raw_numbers(NodeContext& node, Expr strings, Dim count) {
  const DType dtype = node.dtype("out_type");
  require(dtype != DType::String, "its out_type must be a number");
  const Int size = size_of(dtype);
  const auto [values, partition] = decoded(node.scope(), {.encoding = Encoding::Latin1}, strings);
  const Expr given = cast(values[0], DType::U8);
  Expr bytes = dense_rows(given, {.partition = partition, .width = count * size}, count * size,
                          scalar_like(given, 0));
  const Dims shape = joined(strings.shape(), {count});
  if (!node.flag("little_endian", true) && size > 1) {
    const Int parts = dtype == DType::C64 ? 2 : 1;
    bytes = reversed(reshape(bytes, {strings.count(), count * parts, size / parts}), {2});
  }
  if (size == 1) return cast(reshape(bytes, shape), dtype);
  return reshape(make(Bitcast{.dtype = dtype}, {reshape(bytes, {strings.count(), count, size})}),
                 shape);
}

Exprs lower_decode_raw(NodeContext& node) {
  const Expr strings = node.strings(0);
  const Int size = size_of(node.dtype("out_type"));
  const Expr lengths = cast(map_strings(StringFunction::Length, {strings}), DType::I64);
  const Expr count = greatest_in(flattened(lengths), 0) / size;
  check_all(equal(lengths, count * size),
            text("its strings must all have one length, which is a multiple of {}", size));
  const auto most = static_cast<Int>(node.scope().strings().of(strings).longest) / size;
  return {raw_numbers(node, strings, measured_count(node.scope(), count, most))};
}

Exprs lower_decode_padded_raw(NodeContext& node) {
  const Int size = size_of(node.dtype("out_type"));
  const Int length = node.known_int(1);
  require(length > 0 && length % size == 0, "its fixed_length must be a positive multiple of {}",
          size);
  const Expr starts = map_strings(
      StringFunction::Substring,
      {node.strings(0), size_scalar(node.graph(), 0), size_scalar(node.graph(), length)});
  return {raw_numbers(node, starts, length / size)};
}

/// FarmHash of the bytes in each row of a matrix.
Expr fingerprints_of_rows(Scope& scope, Expr numbers) {
  const Dim rows = numbers.shape()[0];
  const Expr bytes = size_of(numbers.dtype()) == 1 ? cast(numbers, DType::U8)
                                                   : make(Bitcast{.dtype = DType::U8}, {numbers});
  const Partition partition = even_partition(scope, rows, product(dims_of(bytes, 1)));
  return hashes_of(make(EncodeStrings{.encoding = Encoding::Latin1},
                        {flattened(cast(bytes, DType::I32)), partition.lengths}),
                   {});
}

/// Several strings in a row stand for their own fingerprints.
Exprs lower_fingerprint(NodeContext& node) {
  require(node.known_strings(1) == std::vector<std::string>{"farmhash64"},
          "its method must be farmhash64");
  const Expr data = node.input(0);
  require(data.rank() > 0, "its data must have a dimension");
  const Dim width = product(dims_of(data, 1));
  if (is_string(data)) expect_fixed({width}, "the number of strings in a row");
  const Expr rows = reshape(is_string(data) ? hashes_of(data, {}) : data, {data.shape()[0], width});
  const Expr hashes =
      is_string(data) && width.is(1) ? flattened(rows) : fingerprints_of_rows(node.scope(), rows);
  return {make(Bitcast{.dtype = DType::U8}, {hashes})};
}

}  // namespace

OpFamily unicode_ops() {
  constexpr std::string_view kNote =
      "from UTF-8, Latin-1, ASCII, and UTF-16 or UTF-32 of a named byte order";
  std::vector<OpRow> rows = {
      {{"UnicodeDecode"},
       with(lower_unicode_decode, /*gives_offsets=*/false),
       {.outputs = "row_splits char_values", .result_dtypes = "- DT_INT32", .note = kNote}},
      {{"UnicodeDecodeWithOffsets"},
       with(lower_unicode_decode, /*gives_offsets=*/true),
       {.outputs = "row_splits char_values char_to_byte_starts",
        .result_dtypes = "- DT_INT32 DT_INT64",
        .note = kNote}},
      {{"UnicodeEncode"},
       lower_unicode_encode,
       {.ignored = "Tsplits", .result_dtypes = "DT_STRING"}},
      {{"UnicodeTranscode"},
       lower_unicode_transcode,
       {.result_dtypes = "DT_STRING", .note = kNote}},
      {{"UnicodeScript"}, lower_unicode_script, {.result_dtypes = "DT_INT32"}},
      {{"DecodeRaw"}, lower_decode_raw},
      {{"DecodePaddedRaw"}, lower_decode_padded_raw},
      {{"Fingerprint"}, lower_fingerprint, {.result_dtypes = "DT_UINT8"}},
  };
  return {.title = "Unicode and raw bytes", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
