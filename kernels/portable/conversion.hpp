// Arithmetic is done in four compute types. These convert between them and the stored dtypes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "schema/types.hpp"

namespace tfc::portable {

/// Calls `visitor` with a zero of the type that computes on the float dtype `dtype`.
template <class Visitor>
decltype(auto) visit_float_type(DType dtype, const Visitor& visitor) {
  return dtype == DType::F64 ? visitor(double{}) : visitor(float{});
}

/// The same for any dtype. Bools compute as 0 and 1.
template <class Visitor>
decltype(auto) visit_compute_type(DType dtype, const Visitor& visitor) {
  if (is_float(dtype)) return visit_float_type(dtype, visitor);
  const bool takes_all_bits = dtype == DType::U64 || dtype == DType::C64 || dtype == DType::String;
  return takes_all_bits ? visitor(std::uint64_t{}) : visitor(std::int64_t{});
}

/// Reads and writes strided elements of one dtype as values of the compute type `T`.
template <class T>
class Converter {
 public:
  explicit Converter(DType dtype);

  /// The `count` elements from `offset` on. They are in `buffer` unless they can be read in place.
  const T* read(const std::byte* data, Int offset, Int stride, Int count, T* buffer) const {
    if (is_native_ && stride == 1) return reinterpret_cast<const T*>(data) + offset;
    load(data, offset, stride, count, buffer);
    return buffer;
  }
  /// Whether the dtype is stored as `T`.
  bool is_native() const { return is_native_; }
  void load(const std::byte* data, Int offset, Int stride, Int count, T* values) const;
  void store(std::byte* data, Int offset, Int stride, Int count, const T* values) const;

 private:
  DType dtype_;
  bool is_native_;
};

}  // namespace tfc::portable
