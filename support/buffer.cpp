#include "support/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace tfc {

Buffer::Buffer(Int size) : size_(size) {
  constexpr Int kHugePage = Int{2} << 20;
  const Int alignment = size >= kHugePage / 2 ? kHugePage : kAlignment;
  const Int allocated = round_up(std::max<Int>(size, 1), alignment);
  data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, allocated)));
  if (!data_) throw std::bad_alloc();
  // Only advice, so its failure changes nothing.
  if (alignment == kHugePage) ::madvise(data(), allocated, MADV_HUGEPAGE);
}

}  // namespace tfc
