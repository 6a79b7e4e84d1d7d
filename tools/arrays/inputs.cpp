#include "tools/arrays/inputs.hpp"

#include "support/failure.hpp"

namespace tfc {

std::string_view numpy_name_of(DType dtype) {
  return dtype == DType::String ? "S" : name_of(dtype);
}

Array read_input(const std::string& name, DType dtype, ShapeBounds bounds, const std::string& path,
                 Int time_axis) {
  Array array = read_npy(path);
  if (time_axis >= 0 && array.type.rank() == std::ssize(bounds.most))
    bounds.least[time_axis] = bounds.most[time_axis] = array.type.shape[time_axis];
  const bool has_shape = bounds.contain(array.type.shape);
  if (has_shape && array.type.dtype == dtype) return array;
  fail("input '{}' is {} {}, but {} holds {}; {}", name, name_of(dtype), to_string(bounds), path,
       to_string(array.type),
       has_shape ? text("convert the array with astype('{}')", numpy_name_of(dtype))
                 : "reshape the array, or compile for its shape with --input");
}

Array random_input(const std::string& name, const Type& type) {
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 generator(seed);
  return random_array(type, generator);
}

}  // namespace tfc
