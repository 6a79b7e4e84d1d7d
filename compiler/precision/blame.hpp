// Shares out the noise at a plan's outputs among its reduced parts, in few trials.
#pragma once

#include <functional>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// The noise, as a variance, if only these parts are reduced.
using NoiseTrial = std::function<double(Interval parts)>;

/// A trial runs the whole model, so their number grows only with the logarithm of the parts'.
Int most_noise_trials(Int parts);

/// Each part's noise. Neighbouring parts are tried together, and the noisiest groups are halved.
/// Parts that stay together share their group's noise in proportion to `estimates`.
std::vector<double> noise_of_each(const std::vector<double>& estimates, const NoiseTrial& measure);

}  // namespace tfc
