#include "support/platform/anonymous_pages.hpp"

#include <sys/mman.h>

#include <new>

#include "support/platform/pages.hpp"

namespace tfc {

AnonymousPages::AnonymousPages(Int least_bytes) {
  if (least_bytes == 0) return;
  const Int bytes = round_up(least_bytes, static_cast<Int>(page_bytes()));
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  data_ = {static_cast<std::byte*>(start), Unmap{bytes}};
}

void AnonymousPages::Unmap::operator()(std::byte* data) const { munmap(data, bytes); }

}  // namespace tfc
