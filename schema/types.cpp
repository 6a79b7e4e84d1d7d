#include "schema/types.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "support/failure.hpp"

namespace tfc {

Int size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return Int{sizeof zero}; });
}

std::string_view name_of(DType dtype) {
  static constexpr std::array kNames = {"float32", "float64", "float16", "bfloat16",  "int8",
                                        "int16",   "int32",   "int64",   "uint8",     "uint16",
                                        "uint32",  "uint64",  "bool",    "complex64", "string"};
  // A damaged plan's dtype is named in messages before it is checked.
  return dtype <= DType::MAX ? kNames.at(std::to_underlying(dtype)) : "an unknown dtype";
}

bool is_float(DType dtype) { return dtype <= DType::BF16; }
bool is_signed_integer(DType dtype) { return DType::I8 <= dtype && dtype <= DType::I64; }
bool is_unsigned_integer(DType dtype) { return DType::U8 <= dtype && dtype <= DType::U64; }

DType real_part_of(DType dtype) { return dtype == DType::C64 ? DType::F32 : dtype; }

Int product(std::span<const Int> extents) {
  return std::accumulate(extents.begin(), extents.end(), Int{1}, std::multiplies());
}

Ints iota(Int count) {
  Ints values(count);
  std::ranges::iota(values, 0);
  return values;
}

Ints inverse_permutation(const Ints& order) {
  Ints inverse(order.size());
  for (Int i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

std::string to_string(const Shape& shape) { return to_string(Dims(shape)); }

Vector<Type> fixed_types(std::span<const SymbolicType> types) {
  Vector<Type> result(types.size());
  std::ranges::transform(types, result.begin(), &SymbolicType::fixed);
  return result;
}

std::string to_string(const SymbolicType& type) {
  return text("{} {}", name_of(type.dtype), type.shape);
}

void refuse_as_too_large(const Dims& shape) {
  fail("shape {} is too large{}", shape,
       shape.varies()
           ? "; give smaller ranges, or lower the sizes that the data decide with --bound N"
           : "");
}

void check_type(const SymbolicType& type) {
  require(type.dtype <= DType::MAX, "unknown dtype");
  require(type.rank() <= kMaxRank, "rank {} is over the limit of {}", type.rank(), kMaxRank);
  Int count = 1;
  for (const Dim size : type.shape) {
    const Int extent = size.most();
    if (extent < 0) fail("shape {} has a negative dimension", type.shape);
    if (extent > kMaxElements / (size.varies() ? 1 : count)) refuse_as_too_large(type.shape);
    if (!size.varies()) count *= std::max<Int>(extent, 1);
  }
  // Sizes that vary need not reach their bounds together.
  if (type.shape.varies() && type.count().most() > kMaxElements) refuse_as_too_large(type.shape);
}

}  // namespace tfc
