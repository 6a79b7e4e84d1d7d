// Logarithms, powers and the circular functions, on float32 lanes.
#pragma once

#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

Term log(Term x);
Term log1p(Term x);
/// Exact wherever the true power is a float, as 10^2 must be before a cast.
Term pow(Term x, Term y);
Term sin(Term x);
Term cos(Term x);
Term atan(Term x);
Term atan2(Term y, Term x);

}  // namespace tfc::jit
