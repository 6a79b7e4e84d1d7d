// Arithmetic on complex64, which the core ops only move: it is done on the two parts.

#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// The float32 parts of a complex tensor, of one shape.
struct ComplexParts {
  Expr real;
  Expr imaginary;

  static ComplexParts of(Expr complex);
  /// From and to a last dimension of extent 2.
  static ComplexParts of_pairs(Expr pairs);
  Expr pairs() const;
  Expr complex() const { return make(Bitcast{.dtype = DType::C64}, {pairs()}); }

  template <class Linear>
  ComplexParts each(const Linear& function) const {
    return {function(real), function(imaginary)};
  }
  Expr squared_magnitude() const { return real * real + imaginary * imaginary; }
};

Expr modulus(const ComplexParts& z);
Expr angle(const ComplexParts& z);

inline bool is_complex(Expr x) { return x.dtype() == DType::C64; }

// These take real tensors as well, and `compute` also joins and compares strings.

Expr compute(Function function, const Exprs& operands);
Expr convert(Expr x, DType dtype);
Expr conjugate(Expr x);
Expr multiply_matrices(Expr left, Expr right);

/// Applies a function that is linear over the real numbers.
template <class Linear>
Expr linearly(Expr x, const Linear& function) {
  return is_complex(x) ? ComplexParts::of(x).each(function).complex() : function(x);
}

}  // namespace tfc
