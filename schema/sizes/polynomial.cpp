#include "schema/sizes/polynomial.hpp"

#include <algorithm>
#include <iterator>

#include "support/failure.hpp"

namespace tfc {

void Polynomial::add(const Variables& variables, __int128 coefficient) {
  constexpr std::size_t kMostTerms = 4096;
  constexpr std::size_t kHighestDegree = 64;
  const __int128 sum = terms_[variables] + coefficient;
  require(-kLargest <= sum && sum <= kLargest && terms_.size() <= kMostTerms &&
              variables.size() <= kHighestDegree,
          "a size is too large, or its formula too long; give fewer or smaller ranges");
  terms_[variables] = static_cast<Int>(sum);
  if (sum == 0) terms_.erase(variables);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [variables, coefficient] : other.terms_) sum.add(variables, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [first, coefficient] : terms_) {
    for (const auto& [second, factor] : other.terms_) {
      Variables both;
      std::ranges::merge(first, second, std::back_inserter(both), std::greater());
      product.add(both, __int128{coefficient} * factor);
    }
  }
  return product;
}

std::optional<Polynomial> Polynomial::divided_by(const Polynomial& divisor) const {
  if (divisor.terms_.empty()) return std::nullopt;
  const auto& [leading, leading_coefficient] = *divisor.terms_.rbegin();
  Polynomial quotient;
  for (Polynomial rest = *this; !rest.terms_.empty();) {
    const auto& [variables, coefficient] = *rest.terms_.rbegin();
    if (coefficient % leading_coefficient != 0 ||
        !std::ranges::includes(variables, leading, std::greater()))
      return std::nullopt;
    Variables others;
    std::ranges::set_difference(variables, leading, std::back_inserter(others), std::greater());
    const Polynomial term(others, coefficient / leading_coefficient);
    quotient = quotient + term;
    rest = rest - term * divisor;
  }
  return quotient;
}

}  // namespace tfc
