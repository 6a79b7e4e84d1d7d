// The array for an input of a plan: from a file, or random.
#pragma once

#include "schema/plan_file.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

/// What NumPy's astype takes for the dtype.
std::string_view numpy_name_of(DType dtype);

/// Fails unless the file holds what the input takes. Along a `time_axis` it may have any extent.
Array read_input(const std::string& name, DType dtype, ShapeBounds bounds, const std::string& path,
                 Int time_axis = -1);

/// The values depend only on the name and the type.
Array random_input(const std::string& name, const Type& type);

}  // namespace tfc
