// The functions of single strings.

#include "kernels/portable/arrays.hpp"
#include "support/failure.hpp"

namespace tfc::portable {
namespace {

/// A routine whose result has `function(arrays, index)` at each index.
template <class Function>
Routine map_strings(Tensors tensors, const Function& function) {
  const Int result = std::ssize(tensors) - 1;
  return routine_on_arrays(tensors, result, [=](const Arrays& arrays) {
    using Result = decltype(function(arrays, 0));
    for (Int index = 0; Result& value : arrays.at<Result>(result))
      value = function(arrays, index++);
  });
}

std::int32_t byte_count(const Arrays& arrays, Int index) {
  return static_cast<std::int32_t>(arrays.string(0, index).size());
}

bool are_equal_strings(const Arrays& arrays, Int index) {
  return arrays.string(0, index) == arrays.string(1, index);
}

StringRef concatenation(const Arrays& arrays, Int index) {
  for (Int operand = 0; operand + 1 < arrays.size(); ++operand)
    arrays.strings().append(arrays.string(operand, index));
  return arrays.strings().finish(arrays.fault());
}

}  // namespace

Routine prepare(const MapStrings& op, Tensors tensors, Int /*threads*/) {
  switch (op.function) {
    case StringFunction::Length: return map_strings(tensors, &byte_count);
    case StringFunction::Equal: return map_strings(tensors, &are_equal_strings);
    case StringFunction::Concatenate: return map_strings(tensors, &concatenation);
    default: fail("this function of strings has no kernel");
  }
}

}  // namespace tfc::portable
