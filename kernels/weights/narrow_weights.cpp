#include "kernels/weights/narrow_weights.hpp"

#include <cstring>

#include "kernels/portable/conversion.hpp"

namespace tfc {

std::optional<Buffer> narrowed(std::span<const float> values, DType dtype) {
  const Type type{dtype, {std::ssize(values)}};
  Buffer narrow(type.bytes());
  portable::Converter<float>(dtype).store(narrow.data(), 0, 1, type.count(), values.data());
  if (std::memcmp(widened(type, narrow.data()).data(), values.data(), values.size_bytes()) != 0)
    return std::nullopt;
  return narrow;
}

Buffer widened(const Type& type, const std::byte* values) {
  Buffer wide(type.count() * Int{sizeof(float)});
  portable::Converter<float>(type.dtype).load(values, 0, 1, type.count(), wide.as<float>().data());
  return wide;
}

}  // namespace tfc
