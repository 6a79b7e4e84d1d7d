#include "support/memory.hpp"

#include <pthread.h>

#include <cstdint>
#include <new>

namespace tfc {
namespace {

/// Lies just before each block, and says where to return it.
struct alignas(std::max_align_t) BlockHeader {
  /// Null for the heap.
  std::pmr::memory_resource* owner;
  std::size_t bytes;
};

/// A thread_local would allocate on each thread's first use, in a library that dlopen has loaded.
pthread_key_t key_of_scope() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    if (pthread_key_create(&key, nullptr) != 0) throw std::bad_alloc();
    return key;
  }();
  return kKey;
}

}  // namespace

MemoryScope::MemoryScope(std::pmr::memory_resource& resource) : outer_(current()) {
  pthread_setspecific(key_of_scope(), &resource);
}

MemoryScope::~MemoryScope() { pthread_setspecific(key_of_scope(), outer_); }

std::pmr::memory_resource* MemoryScope::current() {
  return static_cast<std::pmr::memory_resource*>(pthread_getspecific(key_of_scope()));
}

void* allocate_block(std::size_t count, std::size_t object_bytes) {
  if (count > PTRDIFF_MAX / object_bytes) throw std::bad_array_new_length();
  const std::size_t bytes = sizeof(BlockHeader) + count * object_bytes;
  std::pmr::memory_resource* const owner = MemoryScope::current();
  void* const start = owner != nullptr ? owner->allocate(bytes) : operator new(bytes);
  return new (start) BlockHeader{.owner = owner, .bytes = bytes} + 1;
}

void free_block(void* block) noexcept {
  BlockHeader* const header = static_cast<BlockHeader*>(block) - 1;
  if (header->owner != nullptr) {
    header->owner->deallocate(header, header->bytes);
  } else {
    operator delete(header);
  }
}

}  // namespace tfc
