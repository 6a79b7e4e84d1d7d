// The sliding windows of convolutions and pools in 1 to 3 dimensions, on images with channels last.
#pragma once

#include "compiler/build/layers/convolution.hpp"
#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

struct Sliding {
  Ints sizes;
  Ints strides;
  Ints dilations;
  /// "valid", "same" or "causal".
  std::string padding = "valid";

  /// Moves by 1 and keeps the extents.
  static Sliding centred(const Ints& sizes);
  static Sliding of_convolution(Settings& settings, Ints sizes);
  static Sliding of_pool(Settings& settings, Int dimensions);

  SymbolicWindow window(Graph& graph, const Dims& extents) const;

  Expr convolved(Expr x, Expr kernel, Grouping grouping = Grouping::kByDepth) const;
  /// The transposed convolution. `extra` is Keras's output_padding, and may be empty.
  Expr spread(Expr x, Expr kernel, const Ints& extra) const;
  Expr pooled(Expr x, PoolKind kind) const;
};

/// The layer's next weight, which has `sizes` and then `channels`.
Expr kernel_of(LayerCall& call, const Ints& sizes, const Dims& channels);

}  // namespace tfc::keras
