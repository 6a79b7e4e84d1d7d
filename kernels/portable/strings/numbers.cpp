// Numbers as text.

#include "kernels/portable/arrays.hpp"
#include "support/failure.hpp"

namespace tfc::portable {

Routine prepare(const FormatNumbers& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("FormatNumbers has no kernel");
}

}  // namespace tfc::portable
