// The one exception type of the compiler and the runtime, and the formatting of its messages.
#pragma once

#include <cstdint>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tfc {

/// Why something was refused. The runtime turns each into a status of its C API.
enum class Cause : std::uint8_t {
  kInvalid,
  kFile,
  kCorrupt,
  kTooNew,
  kWrongCpu,
  kBadData,
  kOverLimit,
  kNeedsRepacking,
  kNoExecutableMemory,
  kNotRealTime,
  kCancelled,
};

class Failure : public std::runtime_error {
 public:
  Failure(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

// Out of line, because instantiating std::vformat costs each source file seconds.
std::string format_arguments(std::string_view pattern, std::format_args arguments);

template <class... Arguments>
std::string text(std::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

template <class... Arguments>
[[noreturn]] void fail(Cause cause, std::format_string<const Arguments&...> pattern,
                       const Arguments&... arguments) {
  throw Failure(cause, text(pattern, arguments...));
}

template <class... Arguments>
[[noreturn]] void fail(std::format_string<const Arguments&...> pattern,
                       const Arguments&... arguments) {
  fail(Cause::kInvalid, pattern, arguments...);
}

template <class... Arguments>
void require(bool condition, std::format_string<const Arguments&...> pattern,
             const Arguments&... arguments) {
  if (!condition) fail(pattern, arguments...);
}

/// Runs `action`. A failure inside it gets `context()` in front of its message.
template <class Context, class Action>
decltype(auto) in_context(const Context& context, const Action& action) {
  try {
    return action();
  } catch (const Failure& failure) {
    fail(failure.cause(), "{}: {}", context(), failure.what());
  }
}

/// The strings in `items` with `separator` between them.
template <class Strings>
std::string join(const Strings& items, std::string_view separator = ", ") {
  std::string result;
  std::string_view gap;
  for (const auto& item : items) {
    result.append(gap).append(item);
    gap = separator;
  }
  return result;
}

}  // namespace tfc
