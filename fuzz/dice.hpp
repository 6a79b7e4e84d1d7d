// The random choices of the mutators.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "support/integers.hpp"

namespace tfc::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : generator_(seed) {}

  Int below(Int bound) { return std::uniform_int_distribution<Int>(0, bound - 1)(generator_); }
  bool one_in(Int chances) { return below(chances) == 0; }
  void shuffle(auto& items) { std::ranges::shuffle(items, generator_); }

  /// One of `items`, which is not empty.
  template <class Items>
  decltype(auto) among(Items& items) {
    return items[below(std::ssize(items))];
  }

  /// Mostly a small number or one near `old`, and now and then one at the edge of a type.
  Int integer(Int old) {
    switch (below(8)) {
      case 0:
      case 1: return old + below(5) - 2;
      case 2: return one_in(2) ? old * 2 : old / 2;
      case 3: return below(70);
      case 4: return (one_in(4) ? -1 : 1) * (Int{1} << below(64)) + below(3) - 1;
      case 5: return (Int{1} << below(32)) - below(2);
      default: return below(8) - 2;
    }
  }

  double real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array<float, 6> kEdges = {
        0, 1e-5, Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    const double size = one_in(2) ? among(kEdges) : static_cast<double>(integer(4)) / 4;
    return one_in(3) ? -size : size;
  }

 private:
  std::minstd_rand generator_;
};

}  // namespace tfc::fuzz
