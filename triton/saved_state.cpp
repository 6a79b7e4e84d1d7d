#include "triton/saved_state.hpp"

#include <sys/mman.h>

#include "support/integers.hpp"
#include "triton/served_port.hpp"

namespace tfc::triton {
namespace {

/// With the padding that keeps the next variable aligned.
std::size_t saved_bytes(const PortInfo& variable) {
  return round_up(variable.count * element_bytes(variable.dtype), TFC_ALIGNMENT);
}

}  // namespace

void SavedState::Unmap::operator()(std::byte* pages) const { ::munmap(pages, bytes); }

SavedState::SavedState(std::span<const PortInfo> variables) : variables_(variables) {
  // A mapping cannot be empty, though variables can.
  std::size_t bytes = 1;
  for (const PortInfo& variable : variables) bytes += saved_bytes(variable);
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(pages), Unmap{bytes}};
}

void SavedState::copy_from(const Context& context) {
  std::byte* place = pages_.get();
  for (const PortInfo& variable : variables_) {
    context.read_state(variable.name, place, variable.count, variable.dtype);
    place += saved_bytes(variable);
  }
}

void SavedState::copy_to(Context& context) const {
  const std::byte* place = pages_.get();
  for (const PortInfo& variable : variables_) {
    context.write_state(variable.name, place, variable.count, variable.dtype);
    place += saved_bytes(variable);
  }
}

}  // namespace tfc::triton
