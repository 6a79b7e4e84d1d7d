// Memory between pages that fault, so that a kernel cannot stray unseen.
#pragma once

#include <cstddef>
#include <memory>

#include "support/integers.hpp"

namespace tfc::test {

inline constexpr std::byte kNanByte{0xFF};

/// Memory that ends at a page which cannot be touched, and has canaries before its start.
class GuardedMemory {
 public:
  explicit GuardedMemory(Int bytes);

  /// It starts as NaN.
  std::byte* data() const { return data_; }
  bool has_canaries() const;

 private:
  std::shared_ptr<std::byte> mapping_;
  std::byte* data_;
};

}  // namespace tfc::test
