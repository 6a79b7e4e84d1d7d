// Brings memory in ahead of time, so that using it causes no page fault.
#pragma once

#include <cstddef>
#include <span>

namespace tfc {

void touch_for_reading(std::span<const std::byte> memory);

/// It changes no byte, even while another thread writes there.
void touch_for_writing(std::span<std::byte> memory);

/// Touches all the code and data of the library or program in which `address` lies.
void touch_object_of(const void* address);

}  // namespace tfc
