// The ops whose results' sizes depend on the values of their inputs.

#pragma once

#include "compiler/import/node_context.hpp"

namespace tfc::tf {

/// Refuses the node unless its inputs `deciding` are constants. The message says where to cut.
void require_static_size(NodeContext& node, const Ints& deciding,
                         std::string_view other_remedy = {});

}  // namespace tfc::tf
