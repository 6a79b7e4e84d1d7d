// How generated code reaches the elements of a tensor, and which tensors it can reach.
#pragma once

#include <array>
#include <optional>

#include "kernels/contract/step.hpp"
#include "kernels/copy/loops.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

inline constexpr Int kFloatBytes = sizeof(float);

/// The elements from one vector of an operand to the next, along each axis of the code's loops.
struct Access {
  /// Depth, row and pixel, as far as the code has them.
  std::array<Int, 3> strides{};
  Int vector = 0;
  /// One element stands for all lanes.
  bool broadcast = false;
  /// The size of the whole operand, which tells whether it is worth prefetching.
  Int tensor_bytes = 0;
  DType dtype = DType::F32;

  Int element_bytes() const { return size_of(dtype); }
};

inline Int bytes_in_memory(const Tensor& tensor) {
  return tensor.role == Role::kInternal ? 0 : tensor.type.bytes();
}

inline bool is_far(const Tensor& tensor, const Target& target) {
  return target.is_beyond_l2(bytes_in_memory(tensor));
}

/// How vectors run along dimension `dim` of `tensor`. Nothing if its lanes are not adjacent.
std::optional<Access> access_along(const Tensor& tensor, Int dim, const Isa& isa);

/// Whether lanes can hold the step's dtypes, and 32-bit displacements reach across its tiles.
bool suits_jit(const Step& step);

/// Whether all the operands and results of `anchor` are float32.
bool is_float32(const Step& step, const Operation& anchor);

/// The accesses of a sheet's operands, if each is adjacent or broadcast.
std::optional<Vector<Access>> accesses_of(const Loop& rows, const Loop& columns, const Step& step,
                                          const Ints& tensors, const Isa& isa);

}  // namespace tfc::jit
