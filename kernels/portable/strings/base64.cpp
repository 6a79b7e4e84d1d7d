// Base64, in the alphabet that is safe in URLs.

#include <array>

#include "kernels/portable/strings/mapping.hpp"

namespace tfc::portable {
namespace {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr unsigned kBase64Bits = 6;
/// Three bytes make a group of so many digits.
constexpr std::size_t kBase64Group = 4;

/// Each byte's value as a digit, or the number of digits.
constexpr auto kBase64Values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kBase64Digits.size());
  for (std::uint8_t value = 0; const unsigned char digit : kBase64Digits) values[digit] = value++;
  return values;
}();

void append_base64(std::string_view bytes, bool pads, StringMemory& strings) {
  const auto append_digit = [&](unsigned bits) {
    strings.append(kBase64Digits[bits % kBase64Digits.size()]);
  };
  unsigned bits = 0;
  unsigned pending = 0;
  for (const unsigned char byte : bytes) {
    bits = (bits << 8U) | byte;
    for (pending += 8; pending >= kBase64Bits; pending -= kBase64Bits)
      append_digit(bits >> (pending - kBase64Bits));
  }
  if (pending == 0) return;
  append_digit(bits << (kBase64Bits - pending));
  if (pads) strings.append(pending == 2 ? "==" : "=");
}

/// Returns whether the digits are valid.
bool append_from_base64(std::string_view digits, StringMemory& strings) {
  if (digits.size() % kBase64Group == 0 && digits.ends_with('='))
    digits.remove_suffix(digits.ends_with("==") ? 2 : 1);
  unsigned bits = 0;
  unsigned pending = 0;
  for (const unsigned char digit : digits) {
    if (kBase64Values[digit] == kBase64Digits.size()) return false;
    bits = (bits << kBase64Bits) | kBase64Values[digit];
    pending += kBase64Bits;
    if (pending < 8) continue;
    pending -= 8;
    strings.append(static_cast<char>(bits >> pending));
  }
  return digits.size() % kBase64Group != 1;
}

}  // namespace

Routine prepare_base64_encoder(bool pads, Tensors tensors) {
  return map_elements(tensors, [pads](const Arrays& arrays, Int index) {
    append_base64(arrays.string(0, index), pads, arrays.strings());
    return arrays.strings().finish(arrays.fault());
  });
}

Routine prepare_base64_decoder(Tensors tensors) {
  return map_elements(tensors, [](const Arrays& arrays, Int index) {
    const std::string_view digits = arrays.string(0, index);
    if (!append_from_base64(digits, arrays.strings()))
      arrays.fault().report_on(digits, "'{s}' is not base64 with - and _ in place of + and /");
    return arrays.strings().finish(arrays.fault());
  });
}

}  // namespace tfc::portable
