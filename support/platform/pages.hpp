// Pages of memory: their size, and bringing them in ahead of time, so that using them causes no
// fault.
#pragma once

#include <cstddef>
#include <span>

namespace tfc {

/// 4 kB on x86, but 16 or 64 kB on some other systems.
std::size_t page_bytes();

/// Asks for no huge pages there, so that touching a little of the memory takes little.
void advise_sparse_use(std::span<std::byte> memory);

void touch_for_reading(std::span<const std::byte> memory);

/// Changes no byte, even while another thread writes there.
void touch_for_writing(std::span<std::byte> memory);

/// Touches all the code and data of the library or program in which `address` lies.
void touch_object_of(const void* address);

}  // namespace tfc
