// The memory that a port is bound to for an array: its own, unless it holds strings.
#pragma once

#include <ranges>
#include <vector>

#include "tools/arrays/array.hpp"

namespace tfc {

/// `String` is the runtime's pointer and size.
template <class String>
class PortMemory {
 public:
  /// The address to bind for `array`, which lasts until the next call.
  void* address_for(const Array& array) {
    if (array.type.dtype != DType::String) return array.data.data();
    strings_.clear();
    for (const InternedString string : array.strings())
      strings_.push_back({string.view().data(), string.view().size()});
    return strings_.data();
  }

  /// Gives `output`, which has the shape of the last run, the strings of that run.
  void fetch(Array& output) const {
    if (output.type.dtype != DType::String) return;
    for (const auto [string, given] : std::views::zip(output.strings(), strings_))
      string = InternedString({given.data, given.size});
  }

 private:
  std::vector<String> strings_;
};

}  // namespace tfc
