// The only text that tfc has is the digits of integers, on their way to a hash.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// Whether it is an AsString whose attributes ask for more than those digits.
bool spells_other_text(const NodeDef& node);

}  // namespace tfc::tf
