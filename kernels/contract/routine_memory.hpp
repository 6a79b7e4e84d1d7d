// Memory that a context sets aside for the routines which it prepares as new sizes come.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "support/integers.hpp"

namespace tfc {

/// Objects fill it from the start and generated code from the end. It belongs to one thread at a
/// time, and takes no lock.
class RoutineMemory {
 public:
  /// Placing code makes two system calls, unless its pages stay writable while they are executable.
  RoutineMemory(Int bytes, bool code_stays_writable);
  ~RoutineMemory();
  RoutineMemory(const RoutineMemory&) = delete;
  RoutineMemory& operator=(const RoutineMemory&) = delete;

  /// While it lives, this thread's generated code goes into the memory. In libruntime.so all that
  /// `new` makes does too, and must be deleted during another Use.
  class Use {
   public:
    explicit Use(RoutineMemory& memory);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
  };
  /// Null unless this thread is within a Use.
  static RoutineMemory* in_use();

  // These give null if there is no room.
  void* allocate(std::size_t bytes);
  void* place_code(std::span<const std::byte> code);
  /// False if the object lies elsewhere.
  bool release(void* object);

  /// Whether `new` goes through `allocate` in this program.
  bool holds_objects();
  std::span<std::byte> bytes() const { return mapping_; }
  Int unused_bytes() const { return code_begin_ - objects_end_; }
  /// Once nothing in it is needed any more.
  void clear();

 private:
  /// It lies before each object. Sizes are powers of two.
  struct alignas(std::max_align_t) Header {
    Header* next_free;
    int size_bits;
  };

  bool holds(const void* object) const;

  std::span<std::byte> mapping_;
  bool code_stays_writable_;
  std::byte* objects_end_;
  std::byte* code_begin_;
  std::array<Header*, 64> free_{};
};

/// An executable copy of `code`, aligned to a cache line. It lies in the memory that is in use, or
/// else in pages of its own that last as long as the pointer.
std::shared_ptr<void> executable_copy(std::span<const std::byte> code);

}  // namespace tfc
