// The bytes of a run's strings: the plan's constants, and a heap that only grows until the run
// ends.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "kernels/contract/fault.hpp"
#include "schema/string_ref.hpp"

namespace tfc {

/// Any thread may read strings, but only one may write them.
class StringMemory {
 public:
  StringMemory() = default;
  StringMemory(std::span<const std::byte> constants, std::span<std::byte> heap)
      : constants_(reinterpret_cast<const char*>(constants.data()), constants.size()),
        heap_(reinterpret_cast<char*>(heap.data()), heap.size()) {}

  /// A reference to what does not exist, as in a damaged plan, gives the empty string.
  std::string_view operator[](StringRef string) const {
    const std::string_view all = string.is_constant() ? constants_ : used();
    if (string.offset() + string.length() > std::ssize(all)) return all.substr(0, 0);
    return {all.data() + string.offset(), static_cast<std::size_t>(string.length())};
  }
  /// The reference to `part`, which lies within the string `whole`.
  StringRef part_of(StringRef whole, std::string_view part) const {
    return part.empty() ? StringRef()
                        : whole.part(part.data() - (*this)[whole].data(), std::ssize(part));
  }

  // A new string is written piece by piece, and then finished.
  void append(std::string_view piece) {
    if (char* const place = extend(std::ssize(piece)); place != nullptr && !piece.empty())
      std::memcpy(place, piece.data(), piece.size());
  }
  void append(char byte) {
    if (char* const place = extend(1)) *place = byte;
  }
  /// The next `count` bytes of the new string, to be filled in. Null if there is no room.
  char* extend(Int count) {
    is_full_ |= count > std::ssize(heap_) - end_ || count > StringRef::kMostBytes - (end_ - begin_);
    if (is_full_) return nullptr;
    end_ += count;
    return heap_.data() + (end_ - count);
  }
  /// Ends the new string. If it has found no room, that is reported and it is empty.
  StringRef finish(Fault& fault) {
    if (is_full_) return report_full(fault);
    const StringRef string = StringRef::in_heap(begin_, end_ - begin_);
    begin_ = end_;
    return string;
  }
  StringRef add(std::string_view string, Fault& fault) {
    append(string);
    return finish(fault);
  }

  bool overlaps_heap(std::string_view string) const {
    const std::less<> before;
    return !string.empty() && before(string.data(), heap_.data() + heap_.size()) &&
           before(heap_.data(), string.data() + string.size());
  }
  bool is_full() const { return is_full_; }
  /// Forgets the strings in the heap.
  void clear() {
    begin_ = end_ = 0;
    is_full_ = false;
  }

 private:
  std::string_view used() const { return {heap_.data(), static_cast<std::size_t>(begin_)}; }
  StringRef report_full(Fault& fault) const {
    fault.report_over_limit(
        "the strings of this run need more than their {} bytes, or one more than {}; compile with "
        "a higher --string-bytes",
        std::ssize(heap_), StringRef::kMostBytes);
    return {};
  }

  std::string_view constants_;
  std::span<char> heap_;
  /// Of the new string.
  Int begin_ = 0;
  Int end_ = 0;
  bool is_full_ = false;
};

}  // namespace tfc
