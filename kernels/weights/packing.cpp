#include "kernels/weights/packing.hpp"

#include <algorithm>

#include "kernels/copy/copier.hpp"
#include "kernels/weights/transforms.hpp"

namespace tfc {
namespace {

DType packed_dtype(const Type& type, const Layout& layout) {
  return grows_when_packed(type, layout) ? DType::I16 : type.dtype;
}

}  // namespace

Int packed_bytes(const Type& type, const Layout& layout) {
  return span_of(type.shape, layout) * size_of(packed_dtype(type, layout));
}

void repack(const Type& type, const std::byte* data, const Layout& from, const Layout& to,
            std::span<std::byte> result) {
  const Shape shape = stored_shape(type.shape, to);
  const Int element_bytes = size_of(packed_dtype(type, to));
  if (std::ssize(result) != product(shape) * element_bytes) std::ranges::fill(result, std::byte{0});
  if (from.transforms != to.transforms)
    return change_transforms(type, data, from, to, packed_dtype(type, to), result.data());
  Copier(shape, element_bytes, {.layout = to}, {.layout = from}).run(result.data(), data);
}

}  // namespace tfc
