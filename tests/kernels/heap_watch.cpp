#include "tests/kernels/heap_watch.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

thread_local tfc::Int heap_calls = 0;

void* aligned_bytes(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, sizeof(void*)), bytes) != 0)
    throw std::bad_alloc();
  return block;
}

class UncountedMemory : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return aligned_bytes(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    std::free(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++heap_calls;
  return aligned_bytes(bytes, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
// A sanitizer's own would not call the one above. std::stable_sort uses this form.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++heap_calls;
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

tfc::Int tfc::test::heap_calls_to_prepare(const Step& step, const Choice& choice,
                                          const Target& target) {
  UncountedMemory memory;
  const Int before = heap_calls;
  {
    const MemoryScope scope(memory);
    choices_for(step, target, {choice.kernel});
    offer_for(*choice.kernel, step, choice.offer.config, target);
  }
  prepare_step(*choice.kernel, step, choice.offer, target, memory);
  return heap_calls - before;
}
