// The functions that a layer's `activation` may name.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// It may be applied in a loop's body too.
using Activation = std::function<Expr(Expr)>;

Activation activation_of(LayerCall& call, std::string_view key = "activation",
                         std::string_view otherwise = "linear");

Expr softmax_along(Expr x, const Ints& axes, bool gives_logarithm = false);
/// As the Softmax layer of `release` applies a mask. `replaces` is Keras 2's robust masking.
Expr masked_softmax(Expr x, std::optional<Expr> mask, const Ints& axes, Release release,
                    bool replaces = false);

}  // namespace tfc::keras
