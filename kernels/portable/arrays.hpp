// Lets a kernel treat its tensors, in any layouts, as plain arrays of their own dtypes.
#pragma once

#include "kernels/contract/string_memory.hpp"
#include "kernels/portable/portable.hpp"

namespace tfc::portable {

/// One call's tensors, in row-major order.
class Arrays {
 public:
  Arrays(const Call& call, std::span<const Int> counts) : call_(&call), counts_(counts) {}

  Int size() const { return std::ssize(counts_); }
  /// `T` must be what stores the tensor's dtype, which for a string is StringRef.
  template <class T>
  std::span<T> at(Int tensor) const {
    return {reinterpret_cast<T*>(call_->tensors[tensor]),
            static_cast<std::size_t>(counts_[tensor])};
  }
  std::byte* address(Int tensor) const { return call_->tensors[tensor]; }
  /// Element `index` of an operand, or its only one.
  template <class T>
  T broadcast(Int tensor, Int index) const {
    return at<T>(tensor)[counts_[tensor] == 1 ? 0 : index];
  }
  std::string_view string(Int tensor, Int index = 0) const {
    return strings()[broadcast<StringRef>(tensor, index)];
  }

  StringMemory& strings() const { return *call_->strings; }
  Fault& fault() const { return *call_->fault; }
  std::byte* scratch() const { return call_->scratch; }

  /// The lengths of segments in a tensor. Unless they add up to `entries`, it reports a fault and
  /// gives none.
  std::span<const Int> lengths(Int tensor, Int entries) const;

 private:
  const Call* call_;
  std::span<const Int> counts_;
};

/// A routine that calls `body` on one thread. The first `operands` of its tensors are read, and the
/// others written. One that is not plain is copied.
Routine routine_on_arrays(Tensors tensors, Int operands, Closure<void(const Arrays&)> body,
                          Int scratch_bytes = 0);

/// Fills the result of an op that has a `capacity`.
template <class T>
class Packer {
 public:
  Packer(const Arrays& arrays, Int tensor) : room_(arrays.at<T>(tensor)), fault_(&arrays.fault()) {}

  void add(T entry) {
    if (count_ < std::ssize(room_)) {
      room_[count_++] = entry;
    } else {
      fault_->report_over_limit(
          "it makes more than its bound of {} entries; compile with a higher --bound or "
          "--string-bytes",
          count_);
    }
  }
  /// Ends a segment, and returns its length.
  Int end_segment() { return count_ - std::exchange(begin_, count_); }

 private:
  std::span<T> room_;
  Fault* fault_;
  Int begin_ = 0;
  Int count_ = 0;
};

}  // namespace tfc::portable
