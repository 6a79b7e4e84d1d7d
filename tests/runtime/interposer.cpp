#include "tests/runtime/interposer.hpp"

#include <cerrno>
#include <cstddef>

namespace {

bool may_allocate() { return tfc::test::allocations++ != tfc::test::failing_allocation; }

}  // namespace

#if __has_feature(address_sanitizer)
// malloc is the sanitizer's. In its build libruntime shares the program's operator new.

#include <cstdlib>
#include <new>

[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return may_allocate() ? std::malloc(size) : nullptr;
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

#else

#include <dlfcn.h>

namespace {

template <class... Arguments>
int counted_lock(const char* name, Arguments... arguments) {
  ++tfc::test::locks;
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(clang-diagnostic-reserved-identifier, readability-identifier-naming): glibc's names
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* memory);

void* malloc(std::size_t size) { return may_allocate() ? __libc_malloc(size) : nullptr; }
void* calloc(std::size_t count, std::size_t size) {
  return may_allocate() ? __libc_calloc(count, size) : nullptr;
}
void* realloc(void* memory, std::size_t size) {
  return may_allocate() ? __libc_realloc(memory, size) : nullptr;
}
void* memalign(std::size_t alignment, std::size_t size) {
  return may_allocate() ? __libc_memalign(alignment, size) : nullptr;
}
void* aligned_alloc(std::size_t alignment, std::size_t size) { return memalign(alignment, size); }
void* valloc(std::size_t size) { return memalign(4096, size); }
void* pvalloc(std::size_t size) { return memalign(4096, (size + 4095) / 4096 * 4096); }
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) {
  *memory = memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
void free(void* memory) {
  ++tfc::test::releases;
  __libc_free(memory);
}

int pthread_mutex_lock(void* lock) { return counted_lock("pthread_mutex_lock", lock); }
int pthread_rwlock_rdlock(void* lock) { return counted_lock("pthread_rwlock_rdlock", lock); }
int pthread_rwlock_wrlock(void* lock) { return counted_lock("pthread_rwlock_wrlock", lock); }
int pthread_spin_lock(void* lock) { return counted_lock("pthread_spin_lock", lock); }
int pthread_once(void* once, void (*action)()) {
  return counted_lock("pthread_once", once, action);
}
}
// NOLINTEND(clang-diagnostic-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility pop

#endif
