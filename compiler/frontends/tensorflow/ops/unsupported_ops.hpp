// What is known of ops that have no lowering, so that a refusal can say where to cut the model.
#pragma once

#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {

const OpFacts& facts_of_unsupported(std::string_view op);

}  // namespace tfc::tf
