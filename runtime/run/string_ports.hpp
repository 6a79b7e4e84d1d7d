// Strings on their way into a run and out of it. The caller has pointers, and the steps references.
#pragma once

#include "kernels/contract/string_memory.hpp"

namespace tfc {

/// The C API's tfc_string.
struct PortString {
  const char* data = nullptr;
  std::size_t size = 0;
};

/// Copies an input's strings into the heap. One of more than `most_bytes` is a fault.
void admit_strings(std::span<const PortString> given, Int most_bytes,
                   std::span<StringRef> references, StringMemory& strings, Fault& fault);

/// Points each of `results` at the bytes of its reference.
void deliver_strings(std::span<const StringRef> references, const StringMemory& strings,
                     std::span<PortString> results);

}  // namespace tfc
