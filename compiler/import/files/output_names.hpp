// In a function, a result is written as an output's name and a place within it.
#pragma once

#include "compiler/import/model.hpp"

namespace tfc::tf {

/// The number of the output's first result, or nothing if the op is not known to have several
/// outputs.
std::optional<Int> first_result_of(std::string_view op, std::string_view output);

/// How many results the node's output has, which is 1 unless it is a list.
Int list_length_of(const Node& node);

}  // namespace tfc::tf
