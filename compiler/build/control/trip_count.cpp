#include "compiler/build/control/trip_count.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {

double LoopCounter::iterations_below(double end) const {
  return std::max(std::ceil((end - start.least) / static_cast<double>(increment)), 0.0);
}

TripCount trip_count(double iterations, const std::map<Int, LoopCounter>& counters) {
  constexpr double kMostIterations = 1 << 29;
  if (!(iterations <= kMostIterations)) return {};
  TripCount trips{.most_iterations = iterations};
  for (const auto& [number, counter] : counters) {
    const ValueRange start = counter.start;
    const auto increment = static_cast<double>(counter.increment);
    trips.after[number] = {start.least, start.most + iterations * increment};
    trips.within[number] = {start.least, start.most + std::max(iterations - 1, 0.0) * increment};
  }
  return trips;
}

}  // namespace tfc
