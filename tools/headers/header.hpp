// The C++ header of a plan: a class with typed inputs and outputs for each entry.
#pragma once

#include <string>

#include "schema/plan_file.hpp"

namespace tfc {

/// The text depends only on the ports' names, dtypes and shapes. `class_name` may have a namespace.
/// With an `embedded_symbol`, the classes can also load the plan that is linked under that name.
std::string header_of(const StoredPlan& plan, const std::string& class_name,
                      const std::string& embedded_symbol);

}  // namespace tfc
