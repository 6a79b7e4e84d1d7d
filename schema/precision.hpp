// The precision of convolutions and matrix products.
#pragma once

#include <array>

#include "schema/ops.hpp"

namespace tfc {

enum class Precision : std::uint8_t { kFloat32, kBfloat16, kInt8 };
inline constexpr std::array kAllPrecisions = {Precision::kFloat32, Precision::kBfloat16,
                                              Precision::kInt8};

/// As `--precision` spells it.
inline std::string_view name_of(Precision precision) {
  constexpr std::array<std::string_view, 3> kNames = {"f32", "bf16", "int8"};
  return kNames.at(std::to_underlying(precision));
}

/// Of an op whose first operand is of `dtype`. One that only moves narrow values has not reduced
/// it.
inline Precision precision_of(const Op& op, DType dtype) {
  if (op.sums() == Sums::Alike) return Precision::kFloat32;
  return dtype == DType::BF16 ? Precision::kBfloat16 : Precision::kInt8;
}

/// Whether a product whose first operand is of `dtype` gains by dot products of integers.
inline bool multiplies_integers(const Op& product, DType dtype) {
  return is_integer(dtype) || (product.is<MatMul>() && product.as<MatMul>()->row_limit != 0);
}

}  // namespace tfc
