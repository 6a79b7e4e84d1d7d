#include "compiler/build/control/trip_count.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/build/sizes/value_range.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {

double LoopCounter::iterations_below(double end) const {
  return std::max(std::ceil((end - start.least) / static_cast<double>(increment)), 0.0);
}

Int least_gain(Int first, Dim current, Dim next) {
  // Moving the symbol's range lets the formula simplify, as max(n - 1, 0) does where n is positive.
  const Dim grown = current + std::max<Int>(first - current.least(), 0);
  return substituted(next - current, [&](Dim symbol) { return symbol == current ? grown : symbol; })
      .least();
}

std::optional<Int> last_value_that_goes_on(const Scope& scope, Expr goes_on, Dim symbol) {
  const auto may_go_on_from = [&](Int least) {
    return range_of(scope, goes_on, {{symbol, {least, symbol.most() + 1}}}).most > 0;
  };
  if (may_go_on_from(symbol.most())) return std::nullopt;
  const auto values = std::views::iota(symbol.least(), symbol.most() + 1);
  return *std::ranges::partition_point(values, may_go_on_from) - 1;
}

TripCount trip_count(double iterations, const std::map<Int, LoopCounter>& counters) {
  constexpr double kMostIterations = 1 << 29;
  if (!(iterations <= kMostIterations)) return {};
  TripCount trips{.most_iterations = iterations};
  for (const auto& [number, counter] : counters) {
    if (counter.last) trips.lasts[number] = *counter.last;
    const ValueRange start = counter.start;
    const auto increment = static_cast<double>(counter.increment);
    trips.after[number] = {start.least, start.most + iterations * increment};
    trips.within[number] = {start.least, start.most + std::max(iterations - 1, 0.0) * increment};
  }
  return trips;
}

}  // namespace tfc
