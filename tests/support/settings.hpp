// Numbers that the environment may give a test, such as how many random graphs to try.
#pragma once

#include <cstdlib>
#include <string>

namespace tfc::test {

inline unsigned setting(const char* name, unsigned otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? std::stoul(value) : otherwise;
}

}  // namespace tfc::test
