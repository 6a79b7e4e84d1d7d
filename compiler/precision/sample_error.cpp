#include "compiler/precision/sample_error.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/portable/conversion.hpp"

namespace tfc {

std::vector<double> doubles_of(DType dtype, Bytes data) {
  // A plan's runner gives each distinct string a number of its own.
  const DType real = dtype == DType::String ? DType::U64 : real_part_of(dtype);
  std::vector<double> values(std::ssize(data) / size_of(real));
  portable::Converter<double>(real).load(data.data(), 0, 1, std::ssize(values), values.data());
  return values;
}

double sample_error(DType dtype, Bytes actual, Bytes expected) {
  std::vector<double> got = doubles_of(dtype, actual);
  std::vector<double> wanted = doubles_of(dtype, expected);
  const std::size_t count = std::max(got.size(), wanted.size());
  got.resize(count);
  wanted.resize(count);
  double noise = 0;
  double signal = 0;
  double differing = 0;
  for (const auto [x, y] : std::views::zip(got, wanted)) {
    if (std::isfinite(y)) signal += y * y;
    if (x == y || (std::isnan(x) && std::isnan(y))) continue;
    differing += 1;
    noise += (x - y) * (x - y);
  }
  if (differing == 0) return 0;
  if (!is_float(real_part_of(dtype))) return differing / static_cast<double>(count);
  const double error = std::sqrt(noise / signal);
  return std::isnan(error) ? HUGE_VAL : error;
}

double error_bound(std::vector<double> errors) {
  // Few samples may be easy ones by luck, and the search for layers stops at the first plan that
  // they pass. The ninth decile of n normal values is uncertain by 1.3 / sqrt(n) of its distance
  // from the median. Errors have a longer tail, for which this margin covers the true decile nine
  // times in ten with 20 samples.
  constexpr double kMargin = 4;
  std::ranges::sort(errors);
  const Int count = std::ssize(errors);
  const double decile = errors[nine_in_ten(count) - 1];
  if (std::isinf(decile)) return decile;
  const double median = errors[(count - 1) / 2];
  return decile + (decile - median) * kMargin / std::sqrt(static_cast<double>(count));
}

}  // namespace tfc
