// What the program that reads HDF5 writes to tfc: a flat list of records.
//
// A record is its kind and then its fields. A number is 8 bytes in the host's order, and a text is
// its length and then its bytes.
#pragma once

#include <cstdint>

namespace tfc::keras {

enum class Record : std::uint8_t {
  /// Its path.
  kGroup,
  /// Its group's path, its name, a count, and so many texts.
  kAttribute,
  /// Its path, NumPy's name for its dtype, its rank, its extents, and its bytes as a text.
  kDataset,
  /// Why the file is refused. It is the last record.
  kRefusal,
  kEnd,
};

/// The most that a file of `file_bytes` may unpack to. Keras does not compress its files.
constexpr std::int64_t most_unpacked_bytes(std::int64_t file_bytes) {
  constexpr std::int64_t kAlways = std::int64_t{64} << 20;
  constexpr std::int64_t kPerByte = 16;
  return kAlways + kPerByte * file_bytes;
}

}  // namespace tfc::keras
