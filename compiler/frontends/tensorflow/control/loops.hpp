// Lowers one of TensorFlow's loops, as a Repeat or by unrolling it.
#pragma once

#include "compiler/frontends/tensorflow/control/lowerer.hpp"

namespace tfc::tf {

/// Gives the loop's Exit nodes their flows.
void lower_loop(Lowerer& lowerer, const LoopFrame& loop);

}  // namespace tfc::tf
