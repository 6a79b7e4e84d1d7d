// The functions of single strings.

#include <algorithm>
#include <optional>

#include "kernels/contract/utf8.hpp"
#include "kernels/portable/strings/mapping.hpp"
#include "support/failure.hpp"

namespace tfc::portable {
namespace {

std::int32_t byte_count(const Arrays& arrays, Int index) {
  return static_cast<std::int32_t>(arrays.string(0, index).size());
}

std::int32_t character_count(const Arrays& arrays, Int index) {
  const std::string_view text = arrays.string(0, index);
  return static_cast<std::int32_t>(std::ssize(text) - std::ranges::count_if(text, is_continuation));
}

bool are_equal_strings(const Arrays& arrays, Int index) {
  return arrays.string(0, index) == arrays.string(1, index);
}

StringRef concatenation(const Arrays& arrays, Int index) {
  for (Int operand = 0; operand + 1 < arrays.size(); ++operand)
    arrays.strings().append(arrays.string(operand, index));
  return arrays.strings().finish(arrays.fault());
}

StringRef stripped_string(const Arrays& arrays, Int index) {
  const StringRef whole = arrays.at<StringRef>(0)[index];
  return arrays.strings().part_of(whole, without_outer_space(arrays.strings()[whole]));
}

/// Changes the case of the letters from `kFirst` on. A string that has none is not copied.
template <char kFirst>
StringRef with_other_case(const Arrays& arrays, Int index) {
  constexpr int kLetters = 26;
  const auto changes = [](char byte) {
    return static_cast<unsigned char>(byte - kFirst) < kLetters;
  };
  const std::string_view text = arrays.string(0, index);
  if (std::ranges::none_of(text, changes)) return arrays.at<StringRef>(0)[index];
  if (char* const room = arrays.strings().extend(std::ssize(text))) {
    std::ranges::transform(text, room, [&](char byte) {
      return static_cast<char>(changes(byte) ? byte ^ ('a' - 'A') : byte);
    });
  }
  return arrays.strings().finish(arrays.fault());
}

// These move `place` by up to `count` characters, and return whether it was just so many.

bool skip_characters(std::string_view text, Int& place, Int count) {
  for (; count > 0 && place < std::ssize(text); --count) {
    ++place;
    while (place < std::ssize(text) && is_continuation(text[place])) ++place;
  }
  return count == 0;
}

bool skip_characters_back(std::string_view text, Int& place, Int count) {
  for (; count > 0 && place > 0; --count) {
    --place;
    while (place > 0 && is_continuation(text[place])) --place;
  }
  return count == 0;
}

// These give nothing if `position`, which may count from the end, is out of range.

std::optional<std::string_view> bytes_at(std::string_view text, Int position, Int length) {
  if (position < 0) position += std::ssize(text);
  if (position < 0 || position > std::ssize(text)) return std::nullopt;
  // A negative length takes all the rest.
  return text.substr(position, length);
}

std::optional<std::string_view> characters_at(std::string_view text, Int position, Int length) {
  Int begin = 0;
  Int end = std::ssize(text);
  if (position >= 0) {
    if (!skip_characters(text, begin, position)) return std::nullopt;
    end = begin;
    skip_characters(text, end, length);
  } else {
    const Int after = std::max<Int>(-position - length, 0);
    if (!skip_characters_back(text, end, after)) return std::nullopt;
    begin = end;
    if (!skip_characters_back(text, begin, -position - after)) return std::nullopt;
  }
  return text.substr(begin, end - begin);
}

template <auto kPartAt>
StringRef substring(const Arrays& arrays, Int index) {
  const auto whole = arrays.broadcast<StringRef>(0, index);
  const std::string_view text = arrays.strings()[whole];
  const Int position = arrays.broadcast<Int>(1, index);
  if (const auto part = kPartAt(text, position, arrays.broadcast<Int>(2, index)))
    return arrays.strings().part_of(whole, *part);
  arrays.fault().report_on(text, "position {} is out of range for the string '{s}'", position);
  return {};
}

}  // namespace

Routine prepare(const MapStrings& op, Tensors tensors, Int /*threads*/) {
  using enum StringFunction;
  switch (op.function) {
    case Length: return map_elements(tensors, &byte_count);
    case CharacterCount: return map_elements(tensors, &character_count);
    case Equal: return map_elements(tensors, &are_equal_strings);
    case Concatenate: return map_elements(tensors, &concatenation);
    case Strip: return map_elements(tensors, &stripped_string);
    case Lower: return map_elements(tensors, &with_other_case<'A'>);
    case Upper: return map_elements(tensors, &with_other_case<'a'>);
    case Substring: return map_elements(tensors, &substring<bytes_at>);
    case CharacterSubstring: return map_elements(tensors, &substring<characters_at>);
    case ParseNumber: return prepare_number_parser(op.dtype, tensors);
    case EncodeBase64: return prepare_base64_encoder(/*pads=*/false, tensors);
    case EncodePaddedBase64: return prepare_base64_encoder(/*pads=*/true, tensors);
    case DecodeBase64: return prepare_base64_decoder(tensors);
  }
  fail("unknown function of strings");
}

}  // namespace tfc::portable
