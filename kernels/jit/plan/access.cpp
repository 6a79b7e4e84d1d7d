#include "kernels/jit/plan/access.hpp"

#include <algorithm>

#include "kernels/jit/plan/dtypes.hpp"

namespace tfc::jit {
namespace {

/// A tile spans some pixels of a few rows, so a huge tensor must have its channels last.
bool is_within_reach(const Tensor& tensor) {
  constexpr Int kMostElements = Int{1} << 28;
  constexpr Int kLongestStride = Int{1} << 23;
  if (span_of(tensor.shape(), tensor.layout) < kMostElements) return true;
  const Ints& strides = tensor.layout.strides;
  const auto within_image = std::span(strides).subspan(strides.size() >= 3 ? 1 : 0);
  return !tensor.layout.is_blocked() && strides.back() <= 1 &&
         std::ranges::max(within_image) < kLongestStride;
}

}  // namespace

std::optional<Access> access_along(const Tensor& tensor, Int dim, const Isa& isa) {
  const Layout& layout = tensor.layout;
  Access access{.tensor_bytes = bytes_in_memory(tensor), .dtype = tensor.type.dtype};
  if (layout.is_blocked()) {
    const bool fits = layout.blocks == Vector<Block>{{.dim = dim, .size = isa.lanes()}};
    if (!fits || tensor.shape()[dim] == 1) return std::nullopt;
    access.vector = layout.strides[dim];
  } else if (tensor.shape()[dim] == 1) {
    return Access{.broadcast = true, .dtype = access.dtype};
  } else {
    if (layout.strides[dim] != 1) return std::nullopt;
    access.vector = isa.lanes();
  }
  return access;
}

bool suits_jit(const Step& step) {
  return step.has_one_output() && !step.has_empty_tensor() &&
         std::ranges::all_of(step.tensors, [](const Tensor& tensor) {
           return fits_a_lane(tensor.type.dtype) &&
                  (tensor.role == Role::kInternal || is_within_reach(tensor));
         });
}

bool is_float32(const Step& step, const Operation& anchor) {
  const auto is_float = [&](Int tensor) { return step.tensors[tensor].type.dtype == DType::F32; };
  return std::ranges::all_of(anchor.inputs, is_float) &&
         std::ranges::all_of(anchor.outputs, is_float);
}

std::optional<Vector<Access>> accesses_of(const Loop& rows, const Loop& columns, const Step& step,
                                          const Ints& tensors, const Isa& isa) {
  Vector<Access> accesses;
  for (Int i = 0; i < std::ssize(tensors); ++i) {
    const Int stride = columns.extent > 1 ? columns.strides[i] : 1;
    if (stride != 0 && stride != 1) return std::nullopt;
    accesses.push_back({.strides = {0, 0, rows.strides[i]},
                        .vector = stride * isa.lanes(),
                        .broadcast = stride == 0,
                        .dtype = step.tensors[tensors[i]].type.dtype});
  }
  return accesses;
}

}  // namespace tfc::jit
