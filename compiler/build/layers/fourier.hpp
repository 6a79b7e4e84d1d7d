// Fourier transforms, and what audio features are made of.
#pragma once

#include <functional>

#include "compiler/build/formulas/complex.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// A float32 matrix of `entry(row, column)`.
Expr tabulated(Graph& graph, Int rows, Int columns, const std::function<double(Int, Int)>& entry);
/// The product of the last dimension of `x` with `matrix`.
Expr times_matrix(Expr x, Expr matrix);
/// Refuses a length that varies, or that would be too slow: the work for each element grows with
/// the prime factors of the length.
void check_transform_length(Dim size);
/// The cosine of `step / length` turns.
double cosine(Int step, Int length);
ComplexParts fourier_transform(const ComplexParts& z, Int axis, bool inverse);
/// The bins from 0 to length / 2 of the last dimension.
ComplexParts real_spectrum(Expr x, Int length);
/// The inverse of `real_spectrum`.
Expr real_signal(const ComplexParts& spectrum, Int length);
/// From [channels, samples] to [channels, frames, size]. A frame is a few whole hops in a row.
Expr framed(Expr x, Int size, Int hop);

}  // namespace tfc
