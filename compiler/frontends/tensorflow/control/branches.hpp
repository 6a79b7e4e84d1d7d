// Switch and Merge. A branch becomes steps with a guard, and a Merge a Select.
#pragma once

#include "compiler/frontends/tensorflow/control/flow.hpp"
#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"

namespace tfc::tf {

/// `control` is what the node's control inputs give.
Outcome lower_switch(DatumScope& scope, const NodeDef& node, Flow control, const Flows& inputs);
Outcome lower_merge(DatumScope& scope, const NodeDef& node, Flow control, const Flows& inputs);

}  // namespace tfc::tf
