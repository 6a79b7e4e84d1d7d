#include "kernels/jit/plan/winograd_matrices.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace tfc::jit {
namespace {

double sum_of_magnitudes(std::span<const double> row) {
  double sum = 0;
  for (const double factor : row) sum += std::abs(factor);
  return sum;
}

}  // namespace

Vector<double> WinogradAxis::points() const {
  if (is_exact && size() == 6) return {0, 1, -1, 2, -2};
  // Of all sixteenths, those that amplify rounding errors least.
  const std::array<Vector<double>, 5> positive = {
      {{}, {1}, {0.6875, 1.5}, {0.5, 1, 2}, {0.375, 0.875, 1.25, 2.25}}};
  Vector<double> all = {0};
  for (const double point : positive.at(size() / 2 - 1)) all.insert(all.end(), {point, -point});
  return all;
}

Vector<double> WinogradAxis::filter_matrix() const {
  Vector<double> matrix;
  const Vector<double> all = points();
  for (const double point : all) {
    double denominator = 1;
    for (const double other : all) denominator *= other == point ? 1 : point - other;
    for (Int tap = 0; tap < taps; ++tap)
      matrix.push_back(static_cast<double>(scale()) * std::pow(point, tap) / denominator);
  }
  matrix.resize(size() * taps);
  matrix.back() = static_cast<double>(scale()) / static_cast<double>(infinity_factor());
  return matrix;
}

Vector<double> WinogradAxis::input_row(Int row) const {
  // The coefficients of the product of (x - point) over all points but the row's own.
  Vector<double> coefficients(size());
  coefficients[0] = 1;
  const Vector<double> all = points();
  for (Int other = 0; other < std::ssize(all); ++other) {
    if (other == row) continue;
    for (Int power = size() - 1; power >= 0; --power) {
      coefficients[power] =
          (power > 0 ? coefficients[power - 1] : 0) - all[other] * coefficients[power];
    }
  }
  return coefficients;
}

Vector<double> WinogradAxis::recovery_row(Int tap) const {
  Vector<double> factors(size());
  if (tap == taps - 1) {
    // The product at infinity takes the last weight as it is.
    factors.back() = 1;
  } else {
    // A weight is the first output for an input that is 1 under its tap, and 0 elsewhere.
    for (Int row = 0; row < size() - 1; ++row) factors[row] = input_row(row)[tap];
  }
  return factors;
}

double WinogradAxis::recovery_gain(Int tap) const {
  const Vector<double> matrix = filter_matrix();
  const Vector<double> factors = recovery_row(tap);
  double gain = 0;
  for (Int row = 0; row < size(); ++row)
    gain += std::abs(factors[row]) * sum_of_magnitudes(std::span(matrix).subspan(row * taps, taps));
  return gain;
}

Int WinogradAxis::scale() const {
  // The least common multiple of the filter matrix's denominators.
  if (!is_exact || size() == 1) return 1;
  return size() == 4 ? 2 : 24;
}

double WinogradAxis::filter_gain() const {
  if (size() == 1) return 1;
  const Vector<double> matrix = filter_matrix();
  double gain = 0;
  for (Int row = 0; row < size(); ++row)
    gain = std::max(gain, sum_of_magnitudes(std::span(matrix).subspan(row * taps, taps)));
  return gain;
}

double WinogradAxis::input_gain() const {
  if (size() == 1) return 1;
  double gain = 0;
  for (Int row = 0; row < size(); ++row) gain = std::max(gain, sum_of_magnitudes(input_row(row)));
  return gain;
}

}  // namespace tfc::jit
