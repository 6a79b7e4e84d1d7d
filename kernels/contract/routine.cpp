#include "kernels/contract/routine.hpp"

#include <format>

namespace tfc {

std::string_view Fault::describe(std::span<char> room) const {
  std::size_t length = 0;
  const auto append = [&](const auto& piece) {
    const std::span<char> rest = room.subspan(length);
    length += std::format_to_n(rest.data(), std::ssize(rest), "{}", piece).out - rest.data();
  };
  std::string_view rest = message_;
  for (const Int number : numbers_) {
    const std::size_t place = has_numbers_ ? rest.find("{}") : std::string_view::npos;
    if (place == std::string_view::npos) break;
    append(rest.substr(0, place));
    append(number);
    rest.remove_prefix(place + 2);
  }
  append(rest);
  return {room.data(), length};
}

}  // namespace tfc
