// Text as numbers, in the spellings that TensorFlow takes.

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "kernels/portable/strings/mapping.hpp"

namespace tfc::portable {
namespace {

/// Whether a float that no dtype holds is too large, and not too small.
bool is_huge(std::string_view text, bool is_hexadecimal) {
  constexpr Int kFarExponent = Int{1} << 40;
  const std::size_t mark = std::min(text.find_first_of(is_hexadecimal ? "pP" : "eE"), text.size());
  Int exponent = 0;
  for (const char digit : text.substr(mark)) {
    if (digit >= '0' && digit <= '9')
      exponent = std::min(10 * exponent + digit - '0', kFarExponent);
  }
  if (text.contains('-')) exponent = -exponent;
  const auto point = static_cast<Int>(std::min(text.find('.'), mark));
  const Int whole_digits = point - static_cast<Int>(text.find_first_not_of("0."));
  return whole_digits * (is_hexadecimal ? 4 : 1) + exponent > 0;
}

template <class T>
std::optional<T> unsigned_float_in(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (is_hexadecimal) {
    text.remove_prefix(2);
    // The library would also take "inf" here, and two signs in an exponent.
    if (text.find_first_of("0123456789abcdefABCDEF.") != 0 || text.contains("+-"))
      return std::nullopt;
  }
  T value{};
  const auto [rest, error] =
      std::from_chars(text.begin(), text.end(), value,
                      is_hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (rest != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return value;
  return is_huge(text, is_hexadecimal) ? std::numeric_limits<T>::infinity() : 0;
}

template <class T>
std::optional<T> number_in(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const std::string_view magnitude = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (magnitude.starts_with('-')) return std::nullopt;
  if constexpr (std::is_floating_point_v<T>) {
    const std::optional<T> value = unsigned_float_in<T>(magnitude);
    return value && is_negative ? -*value : value;
  } else {
    T value{};
    const auto [rest, error] =
        std::from_chars((is_negative ? text : magnitude).begin(), text.end(), value);
    return rest == text.end() && error == std::errc() ? std::optional(value) : std::nullopt;
  }
}

template <class T>
T parsed_number(const Arrays& arrays, Int index) {
  const std::string_view text = arrays.string(0, index);
  if (const std::optional<T> value = number_in<T>(without_outer_space(text))) return *value;
  arrays.fault().report_on(text, std::is_floating_point_v<T>
                                     ? "'{s}' is not a number"
                                     : "'{s}' is not an integer in the range of its dtype");
  return {};
}

}  // namespace

Routine prepare_number_parser(DType dtype, Tensors tensors) {
  switch (dtype) {
    case DType::F32: return map_elements(tensors, &parsed_number<float>);
    case DType::F64: return map_elements(tensors, &parsed_number<double>);
    case DType::I32: return map_elements(tensors, &parsed_number<std::int32_t>);
    case DType::U32: return map_elements(tensors, &parsed_number<std::uint32_t>);
    case DType::U64: return map_elements(tensors, &parsed_number<std::uint64_t>);
    default: return map_elements(tensors, &parsed_number<std::int64_t>);
  }
}

}  // namespace tfc::portable
