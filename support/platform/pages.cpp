#include "support/platform/pages.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

/// Calls `touch` with one byte of each page.
template <class Byte, class Touch>
void for_each_page(std::span<Byte> memory, const Touch& touch) {
  if (memory.empty()) return;
  const std::size_t step = page_bytes();
  for (std::size_t offset = 0; offset < memory.size(); offset += step) touch(&memory[offset]);
  touch(&memory.back());
}

// A library's segments hold the sanitizer's red zones too.
[[gnu::no_sanitize("address")]] void read_byte(const std::byte* byte) {
  static_cast<void>(*reinterpret_cast<const volatile unsigned char*>(byte));
}

std::span<const std::byte> memory_of(const dl_phdr_info& object, const Elf64_Phdr& segment) {
  if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
  return {reinterpret_cast<const std::byte*>(object.dlpi_addr + segment.p_vaddr), segment.p_memsz};
}

int touch_if_it_holds(dl_phdr_info* object, std::size_t /*size*/, void* address) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const bool holds = std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    const std::span<const std::byte> memory = memory_of(*object, segment);
    return address >= memory.data() && address < memory.data() + memory.size();
  });
  if (!holds) return 0;
  for (const Elf64_Phdr& segment : segments) touch_for_reading(memory_of(*object, segment));
  return 1;
}

}  // namespace

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

void advise_sparse_use(std::span<std::byte> memory) {
  void* first = memory.data();
  std::size_t bytes = memory.size();
  // Only advice, so its failure changes nothing.
  if (std::align(page_bytes(), page_bytes(), first, bytes) != nullptr)
    madvise(first, bytes - bytes % page_bytes(), MADV_NOHUGEPAGE);
}

void touch_for_reading(std::span<const std::byte> memory) { for_each_page(memory, read_byte); }

void touch_for_writing(std::span<std::byte> memory) { for_each_page(memory, rewrite_byte); }

void touch_object_of(const void* address) {
  dl_iterate_phdr(touch_if_it_holds, const_cast<void*>(address));
}

}  // namespace tfc
