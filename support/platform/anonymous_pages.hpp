// Memory that comes straight from the system, and goes straight back. The heap might keep it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "support/integers.hpp"

namespace tfc {

/// Whole pages of zeros, which cost nothing until they are touched.
class AnonymousPages {
 public:
  AnonymousPages() = default;
  explicit AnonymousPages(Int least_bytes);

  std::byte* data() const { return data_.get(); }
  Int size() const { return data_ ? data_.get_deleter().bytes : 0; }
  std::span<std::byte> bytes() const { return {data(), static_cast<std::size_t>(size())}; }

 private:
  struct Unmap {
    Int bytes;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace tfc
