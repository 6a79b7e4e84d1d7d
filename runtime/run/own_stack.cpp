#include "runtime/run/own_stack.hpp"

#include <sys/mman.h>

#include <new>

#include "support/platform/cpu.hpp"
#include "support/platform/pages.hpp"

namespace tfc {

OwnStack::OwnStack(Int bytes) {
  const std::size_t size = page_bytes() + bytes;
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(start), size};
  mprotect(start, page_bytes(), PROT_NONE);
}

OwnStack::~OwnStack() { munmap(mapping_.data(), mapping_.size()); }

std::span<std::byte> OwnStack::memory() const { return mapping_.subspan(page_bytes()); }

void OwnStack::run(const Task& task) const {
  call_on_stack(task.argument, task.index, task.function, mapping_.data() + mapping_.size());
}

}  // namespace tfc
