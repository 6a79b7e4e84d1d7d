// The search that meets `--max-error`, for a reduced precision and for narrow weights alike.
#pragma once

#include <numeric>
#include <optional>
#include <utility>

#include "compiler/contract/options.hpp"

namespace tfc {

/// Bisects for the fewest of `most` promotions after which an attempt `holds`, given that none are
/// too few. Returns their number and that attempt, or else `most` and the attempt with all.
template <class AttemptAfter>
auto fewest_promotions(Int most, const CompileOptions& options, const AttemptAfter& attempt_after) {
  Int too_few = 0;
  Int enough = most;
  std::optional<decltype(attempt_after(most))> best;
  while (enough - too_few > 1) {
    options.progress("Meeting the error",
                     1 - static_cast<double>(enough - too_few) / static_cast<double>(most));
    const Int count = std::midpoint(too_few, enough);
    auto attempt = attempt_after(count);
    (attempt.holds ? enough : too_few) = count;
    if (attempt.holds) best = std::move(attempt);
  }
  return std::pair(enough, best ? std::move(*best) : attempt_after(most));
}

}  // namespace tfc
