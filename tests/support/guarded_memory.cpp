#include "tests/support/guarded_memory.hpp"

#include <sys/mman.h>

#include <cstring>

#include "support/platform/pages.hpp"

namespace tfc::test {

GuardedMemory::GuardedMemory(Int bytes) {
  const auto page = static_cast<Int>(page_bytes());
  const Int usable = round_up(bytes, page) + page;
  auto* start = static_cast<std::byte*>(
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mapping_.reset(start, [usable, page](std::byte* mapped) { munmap(mapped, usable + page); });
  std::memset(start, std::to_integer<int>(kNanByte), usable);
  mprotect(start + usable, page, PROT_NONE);
  data_ = start + usable - bytes;
}

bool GuardedMemory::has_canaries() const {
  const std::byte* first = mapping_.get();
  return *first == kNanByte && std::memcmp(first, first + 1, data_ - first - 1) == 0;
}

}  // namespace tfc::test
