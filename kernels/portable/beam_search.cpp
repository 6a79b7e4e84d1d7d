// CTC's beam search.

#include "kernels/portable/arrays.hpp"
#include "support/failure.hpp"

namespace tfc::portable {

Routine prepare(const BeamSearch& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("BeamSearch has no kernel");
}

}  // namespace tfc::portable
