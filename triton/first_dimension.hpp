// Finds whether a plan's inputs share their first dimension, as Triton's batch demands.
#pragma once

#include <tfc/runtime.hpp>

namespace tfc::triton {

/// Whether the inputs' first dimensions are equal in every run that the entry accepts, as they are
/// where there is one input, or where `--dim` gave them one name.
bool has_one_first_dimension(const Plan& plan, const std::string& entry);

}  // namespace tfc::triton
