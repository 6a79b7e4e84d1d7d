// Apart from the other functions because Eigen is slow to compile.

#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/portable/functions.hpp"

namespace tfc::portable {

double special_function(Function function, double a, double b, double c) {
  namespace math = Eigen::numext;
  switch (function) {
    case Function::Lgamma: return math::lgamma(a);
    case Function::Digamma: return math::digamma(a);
    case Function::Ndtri: return math::ndtri(a);
    case Function::Erfinv: return math::ndtri(0.5 * a + 0.5) / std::numbers::sqrt2;
    case Function::Igamma: return math::igamma(a, b);
    case Function::Igammac: return math::igammac(a, b);
    case Function::Polygamma: return math::polygamma(a, b);
    case Function::Zeta: return math::zeta(a, b);
    default: return math::betainc(a, b, c);
  }
}

}  // namespace tfc::portable
