// The signatures of the elementwise functions.
#pragma once

#include "schema/types.hpp"

namespace tfc {

/// GeluTanh is x/2 * (1 + tanh(kGeluTanhScale * (x + kGeluTanhCubic * x^3))).
inline constexpr double kGeluTanhScale = 0.7978845608028654;
inline constexpr double kGeluTanhCubic = 0.044715;

inline constexpr double kSeluScale = 1.0507009873554805;
inline constexpr double kSeluAlpha = 1.6732632423543772;

struct FunctionSignature {
  enum class Domain : std::uint8_t { kFloats, kIntegers, kNumbers, kBools, kAnything };

  Int arity;
  Domain domain;
  bool gives_bool = false;

  bool accepts(DType dtype) const;
};

FunctionSignature signature_of(schema::Function function);

}  // namespace tfc
