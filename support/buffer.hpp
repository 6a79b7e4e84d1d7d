// Aligned memory for tensors and weights.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>

#include "support/integers.hpp"

namespace tfc {

/// A cache line and an AVX-512 register: the alignment of every buffer that tfc places.
inline constexpr Int kAlignment = 64;

inline bool is_aligned(const void* address, Int alignment = kAlignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

/// Aligned, uninitialized bytes. A large buffer lies in huge pages where the system has them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Int size);

  std::byte* data() const { return data_.get(); }
  Int size() const { return size_; }
  std::span<std::byte> bytes() const { return {data(), static_cast<std::size_t>(size_)}; }

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }

 private:
  struct Release {
    void operator()(std::byte* data) const { std::free(data); }
  };
  std::unique_ptr<std::byte, Release> data_;
  Int size_ = 0;
};

}  // namespace tfc
