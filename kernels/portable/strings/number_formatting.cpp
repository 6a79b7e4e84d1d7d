// Numbers as text. It is what printf writes, but needs no locale and no allocation.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "kernels/portable/conversion.hpp"
#include "kernels/portable/strings/mapping.hpp"

namespace tfc::portable {
namespace {

/// More than the text of any double has, apart from the digits that a precision asks for.
constexpr Int kMostNumberBytes = 330;

/// A text before it is padded to its width.
struct Field {
  std::string_view sign;
  std::string_view body;
  bool takes_zeros = false;
};

StringRef padded_field(const FormatNumbers& op, const Field& field, const Arrays& arrays) {
  StringMemory& strings = arrays.strings();
  const Int gap = std::max<Int>(op.width - std::ssize(field.sign) - std::ssize(field.body), 0);
  const auto fill_gap = [&](char byte) {
    if (char* const room = strings.extend(gap)) std::fill_n(room, gap, byte);
  };
  const bool has_zeros = op.fill == '0' && field.takes_zeros;
  if (!has_zeros && op.fill != '-') fill_gap(' ');
  strings.append(field.sign);
  if (has_zeros) fill_gap('0');
  strings.append(field.body);
  if (op.fill == '-') fill_gap(' ');
  return strings.finish(arrays.fault());
}

std::string_view sign_text(const FormatNumbers& op, bool is_negative) {
  if (is_negative) return "-";
  if (op.fill == '+') return "+";
  return op.fill == ' ' ? " " : "";
}

std::string_view digits_in(std::span<char> room, auto... arguments) {
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), arguments...).ptr};
}

/// The shortest notation, but with the zeros at its end.
std::string_view all_significant_digits(std::span<char> room, double magnitude, int precision) {
  constexpr int kLeastFixedExponent = -4;
  const int decimals = std::max(precision, 1) - 1;
  const std::string_view text = digits_in(room, magnitude, std::chars_format::scientific, decimals);
  int exponent = 0;
  std::from_chars(text.data() + text.find('e') + 2, text.data() + text.size(), exponent);
  if (text.contains('-')) exponent = -exponent;
  if (exponent < kLeastFixedExponent || exponent > decimals) return text;
  return digits_in(room, magnitude, std::chars_format::fixed, decimals - exponent);
}

/// `text` is at the start of `room`.
std::string_view with_decimal_point(std::span<char> room, std::string_view text) {
  if (text.contains('.')) return text;
  const std::span<char> longer = room.first(text.size() + 1);
  const std::span<char> exponent = longer.subspan(std::min(text.find('e'), text.size()));
  exponent.back() = '.';
  std::ranges::rotate(exponent, exponent.end() - 1);
  return {longer.data(), longer.size()};
}

Field float_field(const FormatNumbers& op, double value, std::span<char> room) {
  constexpr int kUsualPrecision = 6;
  const std::string_view sign = sign_text(op, std::signbit(value));
  if (!std::isfinite(value)) return {sign, std::isnan(value) ? "nan" : "inf"};
  const int precision = op.precision < 0 ? kUsualPrecision : static_cast<int>(op.precision);
  const bool keeps_all = op.fill == '#';
  const std::chars_format format = op.notation == Notation::Fixed ? std::chars_format::fixed
                                   : op.notation == Notation::Scientific
                                       ? std::chars_format::scientific
                                       : std::chars_format::general;
  const std::string_view text = keeps_all && op.notation == Notation::Shortest
                                    ? all_significant_digits(room, std::abs(value), precision)
                                    : digits_in(room, std::abs(value), format, precision);
  return {sign, keeps_all ? with_decimal_point(room, text) : text, true};
}

template <class T>
Field number_field(const FormatNumbers& op, DType dtype, T value, std::span<char> room) {
  if constexpr (std::is_floating_point_v<T>) {
    return float_field(op, value, room);
  } else {
    if (dtype == DType::Bool) return {.body = value != 0 ? "true" : "false"};
    const bool is_unsigned = dtype >= DType::U8 && dtype <= DType::U64;
    const bool is_negative = std::cmp_less(value, 0);
    const auto bits = static_cast<std::uint64_t>(value);
    return {is_unsigned ? "" : sign_text(op, is_negative),
            digits_in(room, is_negative ? -bits : bits), true};
  }
}

}  // namespace

Routine prepare(const FormatNumbers& op, Tensors tensors, Int /*threads*/) {
  const DType dtype = tensors[0].type.dtype;
  if (dtype == DType::String) {
    return map_elements(tensors, [op](const Arrays& arrays, Int index) {
      return padded_field(op, {.body = arrays.string(0, index).substr(0, op.precision)}, arrays);
    });
  }
  const Int room_bytes = kMostNumberBytes + op.precision;
  return visit_compute_type(dtype, [&]<class T>(T) {
    const auto format = [=, converter = Converter<T>(dtype)](const Arrays& arrays, Int index) {
      T value{};
      converter.load(arrays.address(0), index, 1, 1, &value);
      const std::span room(reinterpret_cast<char*>(arrays.scratch()), room_bytes);
      return padded_field(op, number_field(op, dtype, value, room), arrays);
    };
    return map_elements(tensors, format, room_bytes);
  });
}

}  // namespace tfc::portable
