// FlatBuffers' verifier, set up for a .tflite file.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "compiler/contract/limits.hpp"
#include "support/file.hpp"

namespace tfc::tflite {

inline constexpr std::string_view kDamaged = "the file is damaged or truncated";

/// A file may be larger than a FlatBuffer can be, and then has its weights after that.
inline flatbuffers::Verifier verifier_of(Bytes file) {
  constexpr std::size_t kLargest = FLATBUFFERS_MAX_BUFFER_SIZE - 1;
  constexpr Int kTablesPerNode = 16;
  return flatbuffers::Verifier(
      reinterpret_cast<const std::uint8_t*>(file.data()), std::min(file.size(), kLargest),
      flatbuffers::Verifier::Options{.max_tables = kTablesPerNode * kMaxNodes});
}

}  // namespace tfc::tflite
