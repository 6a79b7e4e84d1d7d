// The shared library is linked so that its `new` and `delete` come here, and nobody else's. That
// lets the kernels prepare routines with ordinary containers, and yet allocate nothing in a run.

#include "kernels/contract/routine_memory.hpp"

namespace tfc {

// The linker's names for a wrapper and for what it wraps. The other forms call these two.
void* ordinary_new(std::size_t bytes) asm("__real__Znwm");
void ordinary_delete(void* object) noexcept asm("__real__ZdlPv");
void* own_new(std::size_t bytes) asm("__wrap__Znwm");
void own_delete(void* object) noexcept asm("__wrap__ZdlPv");

void* own_new(std::size_t bytes) {
  RoutineMemory* const memory = RoutineMemory::in_use();
  void* const object = memory != nullptr ? memory->allocate(bytes) : nullptr;
  return object != nullptr ? object : ordinary_new(bytes);
}

void own_delete(void* object) noexcept {
  RoutineMemory* const memory = RoutineMemory::in_use();
  if (memory == nullptr || !memory->release(object)) ordinary_delete(object);
}

}  // namespace tfc
