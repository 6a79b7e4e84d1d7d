// Code points, their encodings and their case.

#include "kernels/portable/arrays.hpp"
#include "support/failure.hpp"

namespace tfc::portable {

Routine prepare(const MapCase& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("MapCase has no kernel");
}

Routine prepare(const DecodeStrings& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("DecodeStrings has no kernel");
}

Routine prepare(const EncodeStrings& /*op*/, Tensors /*tensors*/, Int /*threads*/) {
  fail("EncodeStrings has no kernel");
}

}  // namespace tfc::portable
