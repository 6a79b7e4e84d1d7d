#include "compiler/precision/blame.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace tfc {

Int most_noise_trials(Int parts) {
  constexpr Int kTrialsForEachDoubling = 6;
  return std::min<Int>(parts,
                       kTrialsForEachDoubling * std::bit_width(static_cast<std::uint64_t>(parts)));
}

std::vector<double> noise_of_each(const std::vector<double>& estimates, const NoiseTrial& measure) {
  // This floor lets a group share out its noise even if all its estimates are 0.
  constexpr double kLeastEstimate = 1e-30;
  struct Group {
    Interval parts;
    double noise = 0;
  };
  std::vector<Group> groups;
  const auto add = [&](Interval parts) { groups.push_back({parts, measure(parts)}); };

  const Int count = std::ssize(estimates);
  const Int trials = most_noise_trials(count);
  const Int first_groups = trials == count ? count : trials / 3;
  for (Int i = 0; i < first_groups; ++i) add(share_of(count, first_groups, i));
  for (Int made = first_groups; made + 2 <= trials; made += 2) {
    const auto noisiest = std::ranges::max_element(
        groups, {}, [](const Group& group) { return group.parts.size() > 1 ? group.noise : -1; });
    const Interval parts = noisiest->parts;
    groups.erase(noisiest);
    const Int middle = parts.begin + parts.size() / 2;
    add({parts.begin, middle});
    add({middle, parts.end});
  }

  std::vector<double> noises(count);
  for (const auto& [parts, noise] : groups) {
    double total = 0;
    for (Int part = parts.begin; part < parts.end; ++part)
      total += estimates[part] + kLeastEstimate;
    for (Int part = parts.begin; part < parts.end; ++part)
      noises[part] = noise * (estimates[part] + kLeastEstimate) / total;
  }
  return noises;
}

}  // namespace tfc
