// The ops that split strings into tokens, and join tokens again.

#include <algorithm>
#include <bitset>
#include <cstring>
#include <optional>

#include "kernels/portable/arrays.hpp"
#include "kernels/portable/strings/mapping.hpp"

namespace tfc::portable {
namespace {

// Each of these calls `emit` for the parts of `rest`. `splits` counts down, unless it is negative.

void split_at_white_space(std::string_view rest, Int splits, const auto& emit) {
  const auto skip_space = [&] {
    rest.remove_prefix(std::ranges::find_if_not(rest, is_ascii_space) - rest.begin());
  };
  if (splits != 0) skip_space();
  for (; splits != 0 && !rest.empty(); --splits) {
    const std::size_t length = std::ranges::find_if(rest, is_ascii_space) - rest.begin();
    emit(rest.substr(0, length));
    rest.remove_prefix(length);
    skip_space();
  }
  if (splits == 0) emit(rest);
}

void split_at_separator(std::string_view rest, std::string_view separator, Int splits,
                        const auto& emit) {
  for (; splits != 0; --splits) {
    // Unlike string_view's search, memmem takes linear time on any input.
    const void* const found = memmem(rest.data(), rest.size(), separator.data(), separator.size());
    if (found == nullptr) break;
    const std::size_t length = static_cast<const char*>(found) - rest.data();
    emit(rest.substr(0, length));
    rest.remove_prefix(length + separator.size());
  }
  emit(rest);
}

using ByteSet = std::bitset<256>;

void split_at_bytes(std::string_view whole, const ByteSet& separators, bool keeps_empty,
                    const auto& emit) {
  if (whole.empty()) return;
  for (std::size_t first = 0, end = 0; end <= whole.size(); ++end) {
    if (end < whole.size() && !separators[static_cast<unsigned char>(whole[end])]) continue;
    if (keeps_empty || end > first) emit(whole.substr(first, end - first));
    first = end + 1;
  }
}

/// The place of the quote that ends the field which `rest` begins with. Inner quotes are doubled.
std::optional<std::size_t> closing_quote(std::string_view rest, char separator) {
  for (std::size_t quote = rest.find('"', 1); quote != std::string_view::npos;
       quote = rest.find('"', quote + 2)) {
    if (quote + 1 == rest.size() || rest[quote + 1] == separator) return quote;
    if (rest[quote + 1] != '"') break;
  }
  return std::nullopt;
}

/// Returns whether the record is sound. As in TensorFlow, a line may end only before a field.
bool split_into_fields(std::string_view rest, char separator, bool has_quotes, Int fields,
                       const auto& emit) {
  constexpr std::string_view kLineEnds = "\r\n";
  const bool ends_in_empty_field = rest.ends_with(separator);
  for (; fields != 0; --fields) {
    rest.remove_prefix(std::min(rest.find_first_not_of(kLineEnds), rest.size()));
    if (rest.empty()) {
      if (ends_in_empty_field) emit(rest);
      break;
    }
    if (has_quotes && rest.starts_with('"')) {
      const std::optional<std::size_t> quote = closing_quote(rest, separator);
      if (!quote) return false;
      emit(rest.substr(1, *quote - 1));
      rest.remove_prefix(*quote + 1);
    } else {
      const std::string_view field = rest.substr(0, rest.find(separator));
      if (field.find_first_of(kLineEnds) != std::string_view::npos) return false;
      if (has_quotes && field.contains('"')) return false;
      emit(field);
      rest.remove_prefix(field.size());
    }
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return true;
}

void split_strings(Splitting splitting, Int most_splits, const Arrays& arrays) {
  const std::string_view separator = arrays.string(1);
  ByteSet separators;
  for (const unsigned char byte : separator) separators.set(byte);
  Packer<StringRef> parts(arrays, 2);
  for (Int row = 0; const StringRef string : arrays.at<StringRef>(0)) {
    const std::string_view whole = arrays.strings()[string];
    const auto emit = [&](std::string_view part) {
      parts.add(string.part(part.data() - whole.data(), std::ssize(part)));
    };
    if (splitting == Splitting::IntoFields || splitting == Splitting::IntoQuotedFields) {
      if (!split_into_fields(whole, separator.empty() ? ',' : separator[0],
                             splitting == Splitting::IntoQuotedFields, most_splits, emit))
        arrays.fault().report("record {} has a quote or a line's end where CSV allows none", row);
    } else if (splitting == Splitting::AtSeparator && separator.empty()) {
      split_at_white_space(whole, most_splits, emit);
    } else if (splitting == Splitting::AtSeparator) {
      split_at_separator(whole, separator, most_splits, emit);
    } else if (separator.empty()) {
      for (std::size_t place = 0; place < whole.size(); ++place) emit(whole.substr(place, 1));
    } else {
      split_at_bytes(whole, separators, splitting == Splitting::AtAnyByte, emit);
    }
    arrays.at<Int>(3)[row++] = parts.end_segment();
  }
}

/// One string of the `count` pieces that `piece_at` gives. A single piece is not copied.
StringRef joined_pieces(const Arrays& arrays, Int count, const auto& piece_at) {
  if (count == 1) return piece_at(0);
  StringMemory& strings = arrays.strings();
  const std::string_view separator = arrays.string(2);
  for (Int i = 0; i < count && !strings.is_full(); ++i) {
    if (i > 0) strings.append(separator);
    strings.append(strings[piece_at(i)]);
  }
  return strings.finish(arrays.fault());
}

/// Adds the n-grams of one width, of tokens that have `pads` pads on each side. Returns how many.
Int add_n_grams(const Arrays& arrays, std::span<const StringRef> tokens, Int width, Int pads,
                Packer<StringRef>& grams) {
  const std::span<const StringRef> marks = arrays.at<StringRef>(2);
  const Int count = std::max<Int>(std::ssize(tokens) + 2 * pads - width + 1, 0);
  for (Int first = 0; first < count && !arrays.fault().has_occurred(); ++first) {
    grams.add(joined_pieces(arrays, width, [&](Int piece) {
      const Int place = first + piece - pads;
      if (place < 0) return marks[1];
      return place < std::ssize(tokens) ? tokens[place] : marks[2];
    }));
  }
  return count;
}

}  // namespace

Routine prepare(const SplitStrings& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 2, [op](const Arrays& arrays) {
    split_strings(op.splitting, op.most_splits, arrays);
  });
}

Routine prepare(const JoinStrings& /*op*/, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 3, [](const Arrays& arrays) {
    const std::span<const StringRef> pieces = arrays.at<StringRef>(0);
    for (Int row = 0, first = 0; const Int length : arrays.lengths(1, std::ssize(pieces))) {
      arrays.at<StringRef>(3)[row++] =
          joined_pieces(arrays, length, [&](Int piece) { return pieces[first + piece]; });
      first += length;
    }
  });
}

Routine prepare(const NGrams& op, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 3, [op](const Arrays& arrays) {
    const std::span<const StringRef> all = arrays.at<StringRef>(0);
    const Int most_pads = all.empty() ? 0 : op.pad_width;
    Packer<StringRef> grams(arrays, 3);
    for (Int row = 0, first = 0; const Int length : arrays.lengths(1, std::ssize(all))) {
      const std::span<const StringRef> tokens = all.subspan(first, length);
      Int count = 0;
      for (const Int width : op.widths) {
        const Int pads = most_pads < 0 ? width - 1 : std::min(most_pads, width - 1);
        count += add_n_grams(arrays, tokens, width, pads, grams);
      }
      if (const Int pads = std::max<Int>(most_pads, 0); op.keeps_short && count == 0 && length > 0)
        add_n_grams(arrays, tokens, length + 2 * pads, pads, grams);
      arrays.at<Int>(4)[row++] = grams.end_segment();
      first += length;
    }
  });
}

}  // namespace tfc::portable
