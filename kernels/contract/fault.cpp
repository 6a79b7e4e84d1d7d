#include "kernels/contract/fault.hpp"

#include <format>

namespace tfc {

std::string_view Fault::describe(std::span<char> room) const {
  constexpr std::size_t kLongestSubject = 100;
  std::size_t length = 0;
  const auto append = [&](const auto& piece) {
    const std::span<char> rest = room.subspan(length);
    length += std::format_to_n(rest.data(), std::ssize(rest), "{}", piece).out - rest.data();
  };
  // A subject may be any bytes of a request's, and the message goes into logs and responses.
  const auto append_subject = [&] {
    constexpr std::string_view kHexDigits = "0123456789abcdef";
    for (const unsigned char byte : report_.subject.substr(0, kLongestSubject)) {
      const bool is_printable = byte >= ' ' && byte <= '~';
      const std::array escape = {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
      const auto itself = static_cast<char>(byte);
      append(is_printable ? std::string_view(&itself, 1) : std::string_view(escape));
    }
    if (report_.subject.size() > kLongestSubject) append(std::string_view("..."));
  };
  std::string_view rest = report_.message;
  for (std::size_t number = 0; !rest.empty();) {
    std::size_t taken = 1;
    if (!report_.is_literal && rest.starts_with("{}") && number < report_.numbers.size()) {
      append(report_.numbers[number++]);
      taken = 2;
    } else if (!report_.is_literal && rest.starts_with("{s}")) {
      append_subject();
      taken = 3;
    } else {
      append(rest.substr(0, 1));
    }
    rest.remove_prefix(taken);
  }
  return {room.data(), length};
}

}  // namespace tfc
