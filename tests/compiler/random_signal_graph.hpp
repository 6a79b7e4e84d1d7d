// Random models of a signal, made of all the layers that can stream.
#pragma once

#include "tests/support/test_graph.hpp"

namespace tfc::test {

/// The strides of any such graph divide this.
inline constexpr Int kSignalGranule = 24;
/// None needs a longer signal.
inline constexpr Int kLeastSignal = 10 * kSignalGranule;

/// The graph has one input, [batch, length, channels]. One seed gives the same model at any length.
void build_random_signal_graph(TestGraph& g, Dim length);

/// A plain recurrent layer over `x` [batch, time, channels]: its outputs and its last state.
Exprs recurrent_layer(TestGraph& g, Expr x);
/// Each step attends to its own chunk of steps, to `past` chunks before that and to `ahead` after
/// it.
Expr banded_attention(TestGraph& g, Expr x, Int past, Int ahead, Int chunk = 1);

}  // namespace tfc::test
