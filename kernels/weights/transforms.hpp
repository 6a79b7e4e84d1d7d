// Applies Winograd's matrices to a weight, and undoes others.
#pragma once

#include "schema/layout.hpp"

namespace tfc {

/// Writes the weight at `data`, which lies in layout `from`, to `result` in layout `to`, whose
/// transforms differ. It takes float32 to float32 or int8 to int16, as `dtype` says, and rounds
/// once. It leaves the padding of `result` as it is.
void change_transforms(const Type& type, const std::byte* data, const Layout& from,
                       const Layout& to, DType dtype, std::byte* result);

}  // namespace tfc
