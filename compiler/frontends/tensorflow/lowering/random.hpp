// Random values with no seed among their inputs are never computed. The bounds of uniform ones are
// followed, which is enough to remove dropout that keeps everything.
#pragma once

#include <functional>
#include <string_view>

#include "compiler/frontends/tensorflow/ops/datum.hpp"

namespace tfc::tf {

class NodeContext;

/// Values from 0 to 1, in the shape of the node's first input.
Noise uniform_noise(NodeContext& node);

/// The result of an op whose input `place` is noise, if `lower` on its bounds tells anything: a
/// constant, or other noise.
std::optional<Datum> lower_on_bounds(Graph& graph, const NodeDef& node, Data inputs, Int place,
                                     const std::function<Data(Data)>& lower);

}  // namespace tfc::tf
