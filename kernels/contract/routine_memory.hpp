// Memory that a context sets aside for the routines which it prepares as new sizes come.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>

#include "support/block_allocator.hpp"
#include "support/platform/anonymous_pages.hpp"

namespace tfc {

/// Objects fill it from the start and generated code from the end, and they share no page. Both
/// are freed one at a time. It belongs to one thread at a time, and takes no lock.
class RoutineMemory final : public std::pmr::memory_resource {
 public:
  /// `bytes` must be at least 64 kB. When a block does not fit, it calls `make_room`, which frees
  /// something or returns false. Only after that does it turn to the heap.
  ///
  /// Placing code makes two system calls, unless its pages stay writable while they are executable.
  RoutineMemory(Int bytes, bool code_stays_writable, std::function<bool()> make_room);
  ~RoutineMemory() override;
  RoutineMemory(const RoutineMemory&) = delete;
  RoutineMemory& operator=(const RoutineMemory&) = delete;

  /// An executable copy of `code`, which the pointer owns. Null if it does not fit.
  std::shared_ptr<void> place_code(std::span<const std::byte> code);

  /// Of all objects and code, also those objects that went to the heap.
  Int used_bytes() const;
  /// All its pages, for a real-time context to touch.
  std::span<std::byte> bytes() const { return pages_.bytes(); }

 private:
  /// Freed blocks of one small size, which wait for the next object of that size. Preparing a step
  /// makes thousands of small temporaries, and to merge each with its neighbours would be slow.
  struct Spares {
    std::array<Int, 8> first_units{};
    Int count = 0;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* object, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  /// The first unit of a block for an object, if one is free.
  std::optional<Int> allocate_units(Int units);
  void release_units(Int first, Int units);
  /// Lets the spare blocks merge with their neighbours. False if there are none.
  bool merge_spares();
  /// Gives the objects those pages that the code has left. False if there are none.
  bool reclaim_code_pages();

  AnonymousPages pages_;
  /// The objects and the code lie in this many bytes at the start. Their bookkeeping follows.
  Int capacity_;
  /// The offset of the first page that is executable.
  Int code_pages_;
  bool code_stays_writable_;
  std::function<bool()> make_room_;
  BlockAllocator objects_;
  /// By their number of units. To `objects_` they are still in use.
  std::array<Spares, 32> spares_;
  Int spare_units_ = 0;
  /// Its units count backwards from the end of the capacity.
  BlockAllocator code_;
  Int heap_bytes_ = 0;
};

/// While this lives, equal pieces of code that its thread copies into pages of their own share one
/// copy. A model's equal layers then find their code in the caches.
class SharedCodeScope {
 public:
  SharedCodeScope();
  ~SharedCodeScope();
  SharedCodeScope(const SharedCodeScope&) = delete;
  SharedCodeScope& operator=(const SharedCodeScope&) = delete;

  std::shared_ptr<void> copy_of(std::span<const std::byte> code);

 private:
  SharedCodeScope* outer_;
  /// By their bytes.
  std::map<std::string_view, std::shared_ptr<void>> copies_;
};

/// An executable copy of `code`, aligned to a cache line, which the pointer owns. It lies in the
/// resource of the thread's MemoryScope if that is a RoutineMemory, and else in pages of its own.
std::shared_ptr<void> executable_copy(std::span<const std::byte> code);

}  // namespace tfc
