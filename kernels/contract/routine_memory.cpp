#include "kernels/contract/routine_memory.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "kernels/machine/host.hpp"
#include "support/buffer.hpp"
#include "support/platform/cpu.hpp"
#include "support/platform/pages.hpp"

namespace tfc {
namespace {

constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr int kExecutable = PROT_READ | PROT_EXEC;

/// A thread_local would allocate on each thread's first use, in a library that dlopen has loaded.
pthread_key_t key_of_use() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    if (pthread_key_create(&key, nullptr) != 0) throw std::bad_alloc();
    return key;
  }();
  return kKey;
}

std::span<std::byte> new_pages(Int bytes) {
  const auto size = static_cast<std::size_t>(round_up(bytes, page_bytes()));
  void* pages = mmap(nullptr, size, kWritable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(pages), size};
}

std::byte* rounded_down(std::byte* address, Int multiple) {
  return address - reinterpret_cast<std::uintptr_t>(address) % multiple;
}

void protect(std::byte* begin, const std::byte* end, int access) {
  std::byte* const page = rounded_down(begin, page_bytes());
  if (mprotect(page, end - page, access) == 0) return;
  require_executable_memory();
  throw std::bad_alloc();
}

}  // namespace

RoutineMemory::RoutineMemory(Int bytes, bool code_stays_writable)
    : mapping_(new_pages(bytes)),
      // Where the system forbids that, only a plan that generates no code has loaded.
      code_stays_writable_(code_stays_writable && mprotect(mapping_.data(), mapping_.size(),
                                                           kWritable | kExecutable) == 0),
      objects_end_(mapping_.data()),
      code_begin_(std::to_address(mapping_.end())) {}

RoutineMemory::~RoutineMemory() { munmap(mapping_.data(), mapping_.size()); }

RoutineMemory::Use::Use(RoutineMemory& memory) { pthread_setspecific(key_of_use(), &memory); }
RoutineMemory::Use::~Use() { pthread_setspecific(key_of_use(), nullptr); }

RoutineMemory* RoutineMemory::in_use() {
  return static_cast<RoutineMemory*>(pthread_getspecific(key_of_use()));
}

void* RoutineMemory::allocate(std::size_t bytes) {
  if (bytes > mapping_.size()) return nullptr;
  const int size_bits = std::bit_width(bytes + sizeof(Header) - 1);
  if (Header* const reused = free_[size_bits]) {
    free_[size_bits] = reused->next_free;
    return reused + 1;
  }
  const Int size = Int{1} << size_bits;
  if (size > rounded_down(code_begin_, page_bytes()) - objects_end_) return nullptr;
  auto* const header = new (objects_end_) Header{.size_bits = size_bits};
  objects_end_ += size;
  return header + 1;
}

bool RoutineMemory::holds(const void* object) const {
  return std::less<>()(static_cast<const void*>(mapping_.data()), object) &&
         std::less_equal<>()(object, static_cast<const void*>(objects_end_));
}

bool RoutineMemory::release(void* object) {
  if (!holds(object)) return false;
  Header* const header = static_cast<Header*>(object) - 1;
  header->next_free = std::exchange(free_[header->size_bits], header);
  return true;
}

bool RoutineMemory::holds_objects() {
  const Use use(*this);
  void* const sample = operator new(1);
  const bool is_here = holds(sample);
  operator delete(sample);
  return is_here;
}

void* RoutineMemory::place_code(std::span<const std::byte> code) {
  if (std::ssize(code) + 2 * static_cast<Int>(page_bytes()) > unused_bytes()) return nullptr;
  std::byte* const begin = rounded_down(code_begin_ - code.size(), kAlignment);
  if (!code_stays_writable_) protect(begin, code_begin_, kWritable);
  std::ranges::copy(code, begin);
  if (!code_stays_writable_) protect(begin, code_begin_, kExecutable);
  flush_instruction_cache({begin, code.size()});
  return code_begin_ = begin;
}

void RoutineMemory::clear() {
  std::byte* const end = std::to_address(mapping_.end());
  if (!code_stays_writable_) protect(code_begin_, end, kWritable);
  objects_end_ = mapping_.data();
  code_begin_ = end;
  free_ = {};
}

std::shared_ptr<void> executable_copy(std::span<const std::byte> code) {
  RoutineMemory* const memory = RoutineMemory::in_use();
  if (void* const placed = memory != nullptr ? memory->place_code(code) : nullptr)
    return {std::shared_ptr<void>(), placed};
  const std::span<std::byte> pages = new_pages(std::ssize(code));
  std::shared_ptr<void> owner(
      pages.data(), [pages](void* start) { munmap(start, pages.size()); }, Allocator<std::byte>());
  std::ranges::copy(code, pages.data());
  protect(pages.data(), std::to_address(pages.end()), kExecutable);
  flush_instruction_cache(pages);
  return owner;
}

}  // namespace tfc
