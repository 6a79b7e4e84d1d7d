#include "tools/arrays/array.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "kernels/portable/conversion.hpp"

namespace tfc {

namespace {

/// A complex element is two numbers.
Int number_count(const Type& type) { return type.bytes() / size_of(real_part_of(type.dtype)); }

}  // namespace

Array::Array(const Type& of) : type(of), data(of.bytes()) {
  if (type.dtype == DType::String) std::ranges::fill(strings(), InternedString());
}

std::vector<double> Array::doubles() const {
  std::vector<double> values(number_count(type));
  portable::Converter<double>(real_part_of(type.dtype))
      .load(data.data(), 0, 1, std::ssize(values), values.data());
  return values;
}

Array copy_of(const Array& array) {
  Array copy = Array::room_for(array.type);
  std::ranges::copy(array.bytes(), copy.data.data());
  return copy;
}

Array random_array(const Type& type, std::mt19937& generator) {
  if (type.dtype == DType::String) return Array(type);
  const DType dtype = real_part_of(type.dtype);
  std::normal_distribution<double> normal;
  std::vector<double> values(number_count(type));
  for (double& value : values)
    value = is_float(dtype) ? normal(generator) : static_cast<double>(generator() % 2);
  Array array(type);
  portable::Converter<double>(dtype).store(array.data.data(), 0, 1, std::ssize(values),
                                           values.data());
  return array;
}

double relative_error(const Array& actual, const Array& expected, double floor) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.type != expected.type) return kInfinity;
  if (!is_float(real_part_of(expected.type.dtype)))
    return std::ranges::equal(actual.bytes(), expected.bytes()) ? 0 : kInfinity;
  double difference = 0;
  double largest = floor;
  for (const auto [got, wanted] : std::views::zip(actual.doubles(), expected.doubles())) {
    if (std::isfinite(wanted) && std::isfinite(got)) {
      difference = std::max(difference, std::abs(got - wanted));
      largest = std::max(largest, std::abs(wanted));
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return kInfinity;
    }
  }
  return difference / largest;
}

}  // namespace tfc
