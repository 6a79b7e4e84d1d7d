// Picks some of many, evenly but with no period that the data could share.
#pragma once

#include <cmath>

#include "schema/types.hpp"

namespace tfc {

/// From 0 to 1: where in its share of the whole the pick with this index lies.
inline double scattered_fraction(Int index) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  return std::fmod(static_cast<double>(index) * kGoldenRatio, 1);
}

/// `count` places below `total`, in rising order.
inline Ints scattered_places(Int total, Int count) {
  Ints places;
  for (Int i = 0; i < count; ++i) {
    const Interval part = share_of(total, count, i);
    places.push_back(part.begin +
                     static_cast<Int>(scattered_fraction(i) * static_cast<double>(part.size())));
  }
  return places;
}

/// Up to `count` of `all`, in their order.
inline Ints some_of(const Ints& all, Int count) {
  return count < std::ssize(all) ? permuted(all, scattered_places(std::ssize(all), count)) : all;
}

}  // namespace tfc
