#pragma once

#include <memory>
#include <span>
#include <tfc/runtime.hpp>

namespace tfc::triton {

/// A copy of a context's state. It has pages of its own, which go back to the system with it; the
/// heap would keep them.
class SavedState {
 public:
  /// `variables` must outlive it.
  explicit SavedState(std::span<const PortInfo> variables);

  void copy_from(const Context& context);
  void copy_to(Context& context) const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* pages) const;
  };

  std::span<const PortInfo> variables_;
  std::unique_ptr<std::byte, Unmap> pages_;
};

}  // namespace tfc::triton
