// What a model's file holds in integers already. The compiler keeps those so, with no flag.
#pragma once

namespace tfc {

struct QuantizedParts {
  /// Values between layers are bytes, so those layers run in int8.
  bool activations = false;
  /// Weights lie on grids of at most 8 bits.
  bool weights = false;
  /// The model's own runtime rounds the floats that it multiplies by such weights.
  bool rows = false;
};

}  // namespace tfc
