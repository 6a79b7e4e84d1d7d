// Runs the program of a regular expression.

#include "kernels/portable/arrays.hpp"
#include "support/failure.hpp"

namespace tfc::portable {

Routine prepare(const Regex& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("Regex has no kernel");
}

}  // namespace tfc::portable
