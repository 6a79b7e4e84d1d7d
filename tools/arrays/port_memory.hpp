// The memory that a port is bound to for an array: its own, unless it holds strings.
#pragma once

#include <ranges>
#include <span>

#include "support/buffer.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

/// `String` is the runtime's pointer and size.
template <class String>
class PortMemory {
 public:
  /// The address to bind for an output, which lasts until the next call. Its room is touched only
  /// as far as a run fills it.
  void* room_for(const Array& array) {
    if (array.type.dtype != DType::String) return array.data.data();
    strings_ = Buffer(array.type.count() * Int{sizeof(String)});
    return strings_.data();
  }

  /// The same for an input, with its elements there.
  void* address_for(const Array& input) {
    void* const address = room_for(input);
    if (input.type.dtype != DType::String) return address;
    for (const auto [string, bound] : std::views::zip(input.strings(), strings_.as<String>()))
      bound = {string.view().data(), string.view().size()};
    return address;
  }

  /// Gives `output`, which has the shape of the last run, the strings of that run.
  void fetch(Array& output) const {
    if (output.type.dtype != DType::String) return;
    for (const auto [string, given] : std::views::zip(output.strings(), strings_.as<String>()))
      string = InternedString({given.data, given.size});
  }

 private:
  Buffer strings_;
};

}  // namespace tfc
