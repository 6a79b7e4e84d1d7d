#include "triton/framing.hpp"

#include <algorithm>
#include <cstring>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

using FrameLength = std::uint32_t;

}  // namespace

std::vector<tfc_string> unframed(std::span<const char> framed, std::size_t count,
                                 const ServedPort& input) {
  std::vector<tfc_string> strings;
  while (strings.size() < count) {
    FrameLength length = 0;
    require(framed.size() >= sizeof length,
            "input '{}' ends after {} strings, but its shape needs {}", input.name, strings.size(),
            count);
    std::memcpy(&length, framed.data(), sizeof length);
    framed = framed.subspan(sizeof length);
    require(length <= framed.size(),
            "string {} of input '{}' has a length of {}, but only {} bytes follow", strings.size(),
            input.name, length, framed.size());
    // The run would refuse it too, but only together with the rest of its batch.
    require(length <= input.planned.string_bytes,
            "input '{}': string {} has {} bytes, and is over its limit of {}; compile with a "
            "higher --string-bytes",
            input.name, strings.size(), length, input.planned.string_bytes);
    strings.push_back({framed.data(), length});
    framed = framed.subspan(length);
  }
  require(framed.empty(), "input '{}' has {} bytes after the {} strings of its shape", input.name,
          framed.size(), count);
  return strings;
}

std::size_t framed_bytes(std::span<const tfc_string> strings) {
  std::size_t bytes = 0;
  for (const tfc_string& string : strings) bytes += sizeof(FrameLength) + string.size;
  return bytes;
}

void write_framed(std::span<const tfc_string> strings, std::span<std::byte> memory) {
  auto end = memory.begin();
  for (const tfc_string& string : strings) {
    const auto length = static_cast<FrameLength>(string.size);
    end = std::ranges::copy(std::as_bytes(std::span(&length, 1)), end).out;
    end = std::ranges::copy(std::as_bytes(std::span(string.data, string.size)), end).out;
  }
}

}  // namespace tfc::triton
