#include "tools/arrays/interned_string.hpp"

#include <mutex>
#include <unordered_set>

#include "schema/string_ref.hpp"

namespace tfc {

static_assert(sizeof(InternedString) == sizeof(StringRef), "a Type gives an array's bytes");

InternedString::InternedString(std::string_view bytes) {
  static std::mutex mutex;
  static std::unordered_set<std::string> all;
  if (bytes.empty()) return;
  const std::scoped_lock lock(mutex);
  kept_ = &*all.emplace(bytes).first;
}

}  // namespace tfc
