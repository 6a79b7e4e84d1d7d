#include "runtime/run/own_stack.hpp"

#include <sys/mman.h>

#include <new>

namespace tfc {
namespace {

constexpr std::size_t kGuardBytes = 4096;

/// Unlike swapcontext, it makes no system call.
[[gnu::naked]] void call_on_stack(void* /*argument*/, std::size_t /*index*/,
                                  decltype(Task::function) /*function*/, std::byte* /*top*/) {
  asm(R"(
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rcx, %rsp
    call *%rdx
    leave
    .cfi_def_cfa %rsp, 8
    ret
  )");
}

}  // namespace

OwnStack::OwnStack(Int bytes) {
  const std::size_t size = kGuardBytes + bytes;
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(start), size};
  mprotect(start, kGuardBytes, PROT_NONE);
}

OwnStack::~OwnStack() { munmap(mapping_.data(), mapping_.size()); }

std::span<std::byte> OwnStack::memory() const { return mapping_.subspan(kGuardBytes); }

void OwnStack::run(const Task& task) const {
  call_on_stack(task.argument, task.index, task.function, mapping_.data() + mapping_.size());
}

}  // namespace tfc
