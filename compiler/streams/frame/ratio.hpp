// An exact fraction, for the items that a value has for each item of the input.
#pragma once

#include <numeric>

#include "support/integers.hpp"

namespace tfc::streams {

class Ratio {
 public:
  /// The denominator must be positive.
  explicit Ratio(Int numerator = 0, Int denominator = 1)
      : numerator_(numerator / std::gcd(numerator, denominator)),
        denominator_(denominator / std::gcd(numerator, denominator)) {}

  Int numerator() const { return numerator_; }
  Int denominator() const { return denominator_; }
  /// This share of `count`, rounded down.
  Int of(Int count) const { return floor_div(count * numerator_, denominator_); }

  friend Ratio operator*(Ratio a, Ratio b) {
    return Ratio(a.numerator_ * b.numerator_, a.denominator_ * b.denominator_);
  }
  friend Ratio operator+(Ratio a, Ratio b) {
    return Ratio(a.numerator_ * b.denominator_ + b.numerator_ * a.denominator_,
                 a.denominator_ * b.denominator_);
  }
  friend bool operator<(Ratio a, Ratio b) {
    return a.numerator_ * b.denominator_ < b.numerator_ * a.denominator_;
  }
  bool operator==(const Ratio&) const = default;

 private:
  Int numerator_;
  Int denominator_;
};

}  // namespace tfc::streams
