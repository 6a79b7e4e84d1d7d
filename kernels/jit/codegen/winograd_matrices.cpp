#include "kernels/jit/codegen/winograd_matrices.hpp"

#include <array>
#include <cmath>

namespace tfc::jit {

std::vector<double> WinogradAxis::points() const {
  // Of all sixteenths, those that amplify rounding errors least.
  const std::array<std::vector<double>, 5> positive = {
      {{}, {1}, {0.6875, 1.5}, {0.5, 1, 2}, {0.375, 0.875, 1.25, 2.25}}};
  std::vector<double> all = {0};
  for (const double point : positive.at(size() / 2 - 1)) all.insert(all.end(), {point, -point});
  return all;
}

std::vector<double> WinogradAxis::filter_matrix() const {
  std::vector<double> matrix;
  const std::vector<double> all = points();
  for (const double point : all) {
    double denominator = 1;
    for (const double other : all) denominator *= other == point ? 1 : point - other;
    for (Int tap = 0; tap < taps; ++tap) matrix.push_back(std::pow(point, tap) / denominator);
  }
  matrix.resize(size() * taps);
  matrix.back() = 1;
  return matrix;
}

std::vector<double> WinogradAxis::input_row(Int row) const {
  // The coefficients of the product of (x - point) over all points but the row's own.
  std::vector<double> coefficients(size());
  coefficients[0] = 1;
  const std::vector<double> all = points();
  for (Int other = 0; other < std::ssize(all); ++other) {
    if (other == row) continue;
    for (Int power = size() - 1; power >= 0; --power) {
      coefficients[power] =
          (power > 0 ? coefficients[power - 1] : 0) - all[other] * coefficients[power];
    }
  }
  return coefficients;
}

}  // namespace tfc::jit
