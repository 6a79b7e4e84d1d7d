// Polynomials with integer coefficients, in variables that are known by their numbers.
#pragma once

#include <map>
#include <optional>

#include "support/integers.hpp"

namespace tfc {

class Polynomial {
 public:
  /// The variables of one term, the greatest number first. The constant term has none.
  using Variables = Ints;

  /// Bounds every coefficient, so that no sum of them overflows.
  static constexpr Int kLargest = Int{1} << 58;

  explicit Polynomial(Int constant = 0) { add({}, constant); }
  Polynomial(const Variables& variables, Int coefficient) { add(variables, coefficient); }

  /// None has the coefficient 0. The last has the variable with the greatest number.
  const std::map<Variables, Int>& terms() const { return terms_; }
  Int constant() const { return terms_.contains({}) ? terms_.at({}) : 0; }
  bool is_constant() const { return terms_.empty() || terms_.rbegin()->first.empty(); }

  // These fail where a coefficient or the number of terms gets too large.
  void add(const Variables& variables, __int128 coefficient);
  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator*(Int factor) const { return *this * Polynomial(factor); }
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }

  /// Nothing if there is a remainder.
  std::optional<Polynomial> divided_by(const Polynomial& divisor) const;

  auto operator<=>(const Polynomial&) const = default;

 private:
  std::map<Variables, Int> terms_;
};

}  // namespace tfc
