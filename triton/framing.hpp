// Triton's tensors of BYTES: each element is its length in four little-endian bytes, and its bytes.
#pragma once

#include <span>

#include "triton/served_port.hpp"

namespace tfc::triton {

/// They point into `framed`. It fails unless that is exactly `count` strings that the input takes.
std::vector<tfc_string> unframed(std::span<const char> framed, std::size_t count,
                                 const ServedPort& input);

std::size_t framed_bytes(std::span<const tfc_string> strings);
/// `memory` has that size.
void write_framed(std::span<const tfc_string> strings, std::span<std::byte> memory);

}  // namespace tfc::triton
