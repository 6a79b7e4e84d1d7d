// The indices of a gather or a scatter, which are all checked before any is used.
#pragma once

#include <optional>

#include "kernels/contract/routine.hpp"
#include "kernels/contract/step.hpp"
#include "kernels/copy/copier.hpp"
#include "kernels/portable/conversion.hpp"

namespace tfc::portable {

class Indices {
 public:
  /// Each index must be below `extent`, and is then multiplied by `scale`.
  Indices(const Tensor& tensor, Int extent, Int threads, bool allows_negative, Int scale = 1);

  /// The room that `read` needs, at the start of a call's scratch memory.
  Int scratch_bytes() const { return values_bytes_ + plain_bytes_; }

  /// Makes the `values`, in row-major order. Reports the first bad index and gives false.
  bool read(const Call& call, const std::byte* data) const;
  static Int* values(const Call& call) { return reinterpret_cast<Int*>(call.scratch); }

 private:
  bool is_good(Int index) const { return index < extent_ && (index >= 0 || allows_negative_); }
  bool convert(const std::byte* plain, Interval range, Int* values) const;

  Converter<Int> converter_;
  /// Reorders the indices, if their tensor is not plain.
  std::optional<Copier> to_plain_;
  Int count_;
  Int extent_;
  Int scale_;
  Int threads_;
  bool allows_negative_;
  Int values_bytes_;
  Int plain_bytes_ = 0;
};

}  // namespace tfc::portable
