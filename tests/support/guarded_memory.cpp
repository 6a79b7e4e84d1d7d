#include "tests/support/guarded_memory.hpp"

#include <sys/mman.h>

#include <cstring>

namespace tfc::test {

GuardedMemory::GuardedMemory(Int bytes) {
  constexpr Int kPage = 4096;
  const Int usable = round_up(bytes, kPage) + kPage;
  auto* start = static_cast<std::byte*>(
      mmap(nullptr, usable + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mapping_.reset(start, [usable](std::byte* mapped) { munmap(mapped, usable + kPage); });
  std::memset(start, std::to_integer<int>(kNanByte), usable);
  mprotect(start + usable, kPage, PROT_NONE);
  data_ = start + usable - bytes;
}

bool GuardedMemory::has_canaries() const {
  const std::byte* first = mapping_.get();
  return *first == kNanByte && std::memcmp(first, first + 1, data_ - first - 1) == 0;
}

}  // namespace tfc::test
