// Checks the arguments of the C API, and turns them into the runtime's types.
#pragma once

#include <tfc/runtime.h>

#include <algorithm>
#include <cstring>

#include "runtime/run/string_ports.hpp"
#include "schema/plan_file.hpp"
#include "support/failure.hpp"

namespace tfc {

static_assert(TFC_STRING == std::to_underlying(DType::MAX) && TFC_ALIGNMENT == kAlignment);
static_assert(sizeof(tfc_string) == sizeof(PortString) &&
              offsetof(tfc_string, size) == offsetof(PortString, size));

/// The options as this release knows them, from a caller that was built against any release.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  constexpr std::size_t kLargestEver = 1024;
  require(given->size >= sizeof given->size && given->size <= kLargestEver,
          "set the options' size to their sizeof");
  const Bytes bytes(reinterpret_cast<const std::byte*>(given), given->size);
  const std::size_t known = std::min(bytes.size(), sizeof options);
  if (std::ranges::any_of(bytes.subspan(known),
                          [](std::byte value) { return value != std::byte{0}; })) {
    fail(Cause::kTooNew, "an option needs a later release of libruntime");
  }
  std::memcpy(&options, given, known);
  return options;
}

/// `given`, or `otherwise` where that is 0.
inline Int limit_of(std::size_t given, Int otherwise) {
  return given == 0 ? otherwise : static_cast<Int>(std::min<std::size_t>(given, INT64_MAX));
}

inline void check_flags(std::size_t flags, std::size_t last_known) {
  if (flags >= 2 * last_known) fail(Cause::kTooNew, "a flag needs a later release of libruntime");
}

inline std::string_view entry_name(const char* entry) { return entry != nullptr ? entry : ""; }

/// Reads the enum's bytes, since a C caller may have put any number there.
inline DType dtype_of(const tfc_dtype& dtype) {
  std::underlying_type_t<tfc_dtype> number = 0;
  std::memcpy(&number, &dtype, sizeof number);
  require(number <= TFC_STRING, "unknown dtype");
  return static_cast<DType>(number);
}

inline void check_shape(const std::int64_t* shape, std::size_t rank) {
  require(rank <= kMaxRank && (shape != nullptr || rank == 0), "the shape is null or too long");
}

}  // namespace tfc
