// An element of the command's arrays of strings.
#pragma once

#include <string>
#include <string_view>

namespace tfc {

/// Equal strings have equal bits, and last as long as the process. So arrays of strings are copied,
/// joined and compared as those of numbers are. All bits zero is the empty string.
class InternedString {
 public:
  InternedString() = default;
  explicit InternedString(std::string_view bytes);

  std::string_view view() const { return kept_ != nullptr ? *kept_ : std::string_view(); }

 private:
  const std::string* kept_ = nullptr;
};

}  // namespace tfc
