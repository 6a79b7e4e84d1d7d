// What the fuzzers of models do with each one.
#pragma once

#include <string>

#include "compiler/frontends/frontend.hpp"

namespace tfc::fuzz {

/// Compiles the model as `tfc compile` would, then loads and runs the plan. `variant` chooses the
/// options and the signatures.
void try_model(const std::string& path, std::size_t variant, const ModelChoice& choice = {});

}  // namespace tfc::fuzz
