// Element types and shapes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "schema/ops_generated.h"
#include "schema/sizes/dim.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace tfc {

using schema::DType;
using Shape = Ints;

inline constexpr Int kMaxRank = 16;
/// Far above any real tensor, and low enough that sizes in bytes and their sums cannot overflow.
inline constexpr Int kMaxElements = Int{1} << 40;

Int size_of(DType dtype);
/// NumPy's and TensorFlow's name, such as "float32".
std::string_view name_of(DType dtype);
bool is_float(DType dtype);
bool is_signed_integer(DType dtype);
bool is_unsigned_integer(DType dtype);
inline bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || is_unsigned_integer(dtype);
}

/// Float32 for complex64, and any other dtype itself.
DType real_part_of(DType dtype);

/// Calls `visitor` with a zero of the C++ type that stores `dtype`. Bool is stored as a byte,
/// complex64 as its bits, and a string as those of its reference.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::F32: return visitor(float{});
    case DType::F64: return visitor(double{});
    case DType::F16: return visitor(_Float16{});
    case DType::BF16: return visitor(__bf16{});
    case DType::I8: return visitor(std::int8_t{});
    case DType::I16: return visitor(std::int16_t{});
    case DType::I32: return visitor(std::int32_t{});
    case DType::I64: return visitor(std::int64_t{});
    case DType::U16: return visitor(std::uint16_t{});
    case DType::U32: return visitor(std::uint32_t{});
    case DType::C64:
    case DType::String:
    case DType::U64: return visitor(std::uint64_t{});
    case DType::U8:
    case DType::Bool: return visitor(std::uint8_t{});
  }
  std::unreachable();
}

Int product(std::span<const Int> extents);
/// 0, 1, ..., count - 1.
Ints iota(Int count);
/// result[i] = values[order[i]].
template <class List = Ints>
List permuted(const List& values, const Ints& order) {
  List result;
  for (const Int index : order) result.push_back(values[index]);
  return result;
}
Ints inverse_permutation(const Ints& order);
/// "1x224x224x3", or "scalar".
std::string to_string(const Shape& shape);

/// The type of a tensor as a kernel meets it, with fixed sizes.
struct Type {
  DType dtype = DType::F32;
  Shape shape;

  Int rank() const { return std::ssize(shape); }
  Int count() const { return product(shape); }
  Int bytes() const { return count() * size_of(dtype); }
  bool operator==(const Type&) const = default;
};

/// The type of a value in a graph, whose sizes may vary.
struct SymbolicType {
  DType dtype = DType::F32;
  Dims shape;

  SymbolicType() = default;
  SymbolicType(DType element, Dims extents) : dtype(element), shape(std::move(extents)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): as for Dims
  SymbolicType(const Type& type) : dtype(type.dtype), shape(type.shape) {}

  Int rank() const { return std::ssize(shape); }
  Dim count() const { return product(shape); }
  Dim bytes() const { return count() * size_of(dtype); }
  /// Fails if a size varies.
  Type fixed() const { return {dtype, shape.fixed()}; }
  bool operator==(const SymbolicType&) const = default;
};

/// Fails if a size varies.
Vector<Type> fixed_types(std::span<const SymbolicType> types);
/// "float32 1x224x224x3".
std::string to_string(const SymbolicType& type);
/// Fails unless the dtype exists and the shape is within the limits above.
void check_type(const SymbolicType& type);
[[noreturn]] void refuse_as_too_large(const Dims& shape);

}  // namespace tfc

template <>
struct std::formatter<tfc::SymbolicType> : tfc::FormatterByToString<tfc::SymbolicType> {};
