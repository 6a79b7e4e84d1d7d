#include "runtime/run/interruption.hpp"

namespace tfc {

std::string_view MessageBuffer::write(std::string_view kind, std::span<const std::string> names,
                                      const Fault& fault) {
  std::size_t length = 0;
  // Names take at most half of the room.
  const auto append = [&](std::string_view part) {
    length += part.copy(&text_[length], kBytes / 2 - length);
  };
  append(kind);
  append(" '");
  for (const std::string& name : names) {
    if (&name != names.data()) append("', '");
    append(name);
  }
  length += std::string_view("': ").copy(&text_[length], kBytes);
  length += fault.describe(std::span(text_).subspan(length)).size();
  return {text_.data(), length};
}

}  // namespace tfc
