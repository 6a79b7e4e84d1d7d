// Unicode's lower and upper case.

#include <algorithm>

#include "kernels/contract/case_mapping.hpp"
#include "kernels/portable/strings/mapping.hpp"
#include "support/failure.hpp"

namespace tfc::portable {
namespace {

/// The last of `items` whose key is at most `key`, or else the first. A damaged plan may have them
/// in any order, which the standard searches do not allow.
template <class T>
const T& last_up_to(std::span<const T> items, std::int32_t key, const auto& key_of) {
  while (items.size() > 1) {
    const std::size_t half = items.size() / 2;
    items = std::invoke(key_of, items[half]) <= key ? items.subspan(half) : items.first(half);
  }
  return items[0];
}

class CaseMapping {
 public:
  explicit CaseMapping(std::span<const std::int32_t> words)
      : runs_(reinterpret_cast<const CaseRun*>(words.data() + 1),
              std::clamp<Int>(words[0], 1, (std::ssize(words) - 1) / kCaseRunWords)),
        contexts_(words.subspan(1 + runs_.size() * kCaseRunWords)) {}

  void append_mapped(std::string_view text, StringMemory& strings) const {
    constexpr CodePoint kCapitalSigma = 0x3A3;
    constexpr CodePoint kFinalSigma = 0x3C2;
    const bool finds_final_sigma = !contexts_.empty() && text.contains("\u03A3");
    bool is_in_word = false;
    while (!text.empty()) {
      const CodePoint point = take_character(text);
      if (finds_final_sigma && point == kCapitalSigma && is_in_word && !goes_on_in_word(text)) {
        strings.append(Utf8Bytes(kFinalSigma).view());
      } else {
        append_mapped(point, strings);
      }
      if (finds_final_sigma && context_of(point) != CaseContext::kIgnorable)
        is_in_word = context_of(point) == CaseContext::kCased;
    }
  }

 private:
  static CodePoint take_character(std::string_view& text) {
    const Character character = first_in_utf8(text);
    text.remove_prefix(character.bytes);
    return character.point == kNoCodePoint ? kReplacementCharacter : character.point;
  }

  void append_mapped(CodePoint point, StringMemory& strings) const {
    if (point <= kLastAscii) {
      const bool changes = point >= runs_[0].first && point <= runs_[0].last;
      return strings.append(static_cast<char>(changes ? point + runs_[0].distance : point));
    }
    const CaseRun& run = last_up_to(runs_, point, &CaseRun::first);
    if (point > run.last || (point - run.first) % std::max(run.step, 1) != 0)
      return strings.append(Utf8Bytes(point).view());
    strings.append(Utf8Bytes(point + run.distance).view());
    for (const CodePoint next : run.more) {
      if (next != 0) strings.append(Utf8Bytes(next).view());
    }
  }

  CaseContext context_of(CodePoint point) const {
    const auto first_of = [](std::int32_t word) { return word / kCaseContexts; };
    return static_cast<CaseContext>(last_up_to(contexts_, point, first_of) % kCaseContexts);
  }

  bool goes_on_in_word(std::string_view rest) const {
    while (!rest.empty()) {
      const CaseContext context = context_of(take_character(rest));
      if (context != CaseContext::kIgnorable) return context == CaseContext::kCased;
    }
    return false;
  }

  std::span<const CaseRun> runs_;
  std::span<const std::int32_t> contexts_;
};

}  // namespace

Routine prepare(const MapCase& /*op*/, Tensors tensors, Int /*threads*/) {
  require(tensors[1].type.count() > kCaseRunWords, "its mapping is too short");
  return map_elements(tensors, [](const Arrays& arrays, Int index) {
    const std::string_view text = arrays.string(0, index);
    // TensorFlow takes a zero for the end of the string.
    CaseMapping(arrays.at<std::int32_t>(1))
        .append_mapped(text.substr(0, text.find('\0')), arrays.strings());
    return arrays.strings().finish(arrays.fault());
  });
}

}  // namespace tfc::portable
