// Strings as code points and back. What is not valid is cut into characters as ICU cuts it.

#include <algorithm>

#include "kernels/contract/utf8.hpp"
#include "kernels/portable/arrays.hpp"

namespace tfc::portable {
namespace {

constexpr CodePoint kFirstPrintable = 32;
constexpr CodePoint kLastLatin1 = 0xFF;
// UTF-16 has a pair of surrogates for each code point from kFirstPaired on.
constexpr CodePoint kFirstPaired = 0x10000;
constexpr CodePoint kFirstHighSurrogate = 0xD800;
constexpr CodePoint kFirstLowSurrogate = 0xDC00;
constexpr CodePoint kSurrogatesOfAKind = 0x400;

/// The units of an encoding.
struct CodeUnit {
  Int bytes = 1;
  bool is_big_endian = false;

  explicit CodeUnit(Encoding encoding)
      : is_big_endian(encoding == Encoding::Utf16Be || encoding == Encoding::Utf32Be) {
    if (encoding == Encoding::Utf16Be || encoding == Encoding::Utf16Le) bytes = 2;
    if (encoding == Encoding::Utf32Be || encoding == Encoding::Utf32Le) bytes = 4;
  }
  Int shift_of(Int byte) const { return 8 * (is_big_endian ? bytes - 1 - byte : byte); }

  CodePoint first_in(std::string_view text) const {
    CodePoint unit = 0;
    for (Int byte = 0; byte < bytes; ++byte)
      unit |= static_cast<unsigned char>(text[byte]) << shift_of(byte);
    return unit;
  }
  void append(CodePoint unit, StringMemory& strings) const {
    for (Int byte = 0; byte < bytes; ++byte)
      strings.append(static_cast<char>(unit >> shift_of(byte)));
  }
};

bool can_encode(Encoding encoding, CodePoint point) {
  if (encoding == Encoding::Ascii) return point >= 0 && point <= kLastAscii;
  if (encoding == Encoding::Latin1) return point >= 0 && point <= kLastLatin1;
  return is_scalar_value(point);
}

/// `text` begins with the high surrogate `high`.
Character first_pair(std::string_view text, CodeUnit unit, CodePoint high) {
  if (std::ssize(text) < 2 * unit.bytes) return {.bytes = std::ssize(text)};
  const CodePoint low = unit.first_in(text.substr(unit.bytes));
  if (!is_surrogate(low) || low < kFirstLowSurrogate) return {.bytes = unit.bytes};
  return {
      kFirstPaired + (high - kFirstHighSurrogate) * kSurrogatesOfAKind + (low - kFirstLowSurrogate),
      2 * unit.bytes};
}

Character first_character(std::string_view text, Encoding encoding) {
  if (encoding == Encoding::Utf8) return first_in_utf8(text);
  const CodeUnit unit(encoding);
  if (std::ssize(text) < unit.bytes) return {.bytes = std::ssize(text)};
  const CodePoint first = unit.first_in(text);
  if (unit.bytes == 2 && is_surrogate(first) && first < kFirstLowSurrogate)
    return first_pair(text, unit, first);
  return {can_encode(encoding, first) ? first : kNoCodePoint, unit.bytes};
}

void append_character(CodePoint point, Encoding encoding, StringMemory& strings) {
  if (encoding == Encoding::Utf8) return strings.append(Utf8Bytes(point).view());
  const CodeUnit unit(encoding);
  if (unit.bytes != 2 || point < kFirstPaired) return unit.append(point, strings);
  unit.append(kFirstHighSurrogate + (point - kFirstPaired) / kSurrogatesOfAKind, strings);
  unit.append(kFirstLowSurrogate + (point - kFirstPaired) % kSurrogatesOfAKind, strings);
}

void decode_strings(const DecodeStrings& op, const Arrays& arrays) {
  const CodePoint least = op.refuses_controls ? kFirstPrintable : 0;
  Packer<CodePoint> points(arrays, 1);
  Packer<Int> offsets(arrays, 2);
  for (Int row = 0; Int& length : arrays.at<Int>(3)) {
    const std::string_view text = arrays.string(0, row++);
    for (Int offset = 0; offset < std::ssize(text);) {
      const auto [point, bytes] = first_character(text.substr(offset), op.encoding);
      const bool is_valid = point >= least;
      if (!is_valid && op.on_invalid == OnInvalid::Fail)
        arrays.fault().report_on(text, "the string '{s}' is not valid at byte {}", offset);
      if (is_valid || op.on_invalid == OnInvalid::Replace) {
        points.add(is_valid ? point : static_cast<CodePoint>(op.replacement));
        offsets.add(offset);
      }
      offset += bytes;
    }
    length = points.end_segment();
  }
}

void encode_strings(const EncodeStrings& op, const Arrays& arrays) {
  const std::span<const CodePoint> points = arrays.at<CodePoint>(0);
  StringMemory& strings = arrays.strings();
  for (Int row = 0, first = 0; const Int length : arrays.lengths(1, std::ssize(points))) {
    for (const CodePoint point : points.subspan(first, length)) {
      if (can_encode(op.encoding, point)) {
        append_character(point, op.encoding, strings);
      } else if (op.on_invalid == OnInvalid::Replace) {
        append_character(static_cast<CodePoint>(op.replacement), op.encoding, strings);
      } else if (op.on_invalid == OnInvalid::Fail) {
        arrays.fault().report("the code point {} is out of range, or is a surrogate", point);
      }
    }
    arrays.at<StringRef>(2)[row++] = strings.finish(arrays.fault());
    first += length;
  }
}

}  // namespace

Routine prepare(const DecodeStrings& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 1, [op](const Arrays& arrays) { decode_strings(op, arrays); });
}

Routine prepare(const EncodeStrings& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 2, [op](const Arrays& arrays) { encode_strings(op, arrays); });
}

}  // namespace tfc::portable
