// Noise here is a variance, as a share of that of the result which it is added to. Values are taken
// to be independent.
//
// Finer scales for the small channels lessen the noise of the activations. They also shrink those
// channels' weights, which share a scale with the others, and so add noise there. A few balances
// are tried. Then the ends of all ranges are drawn in for as long as finer scales gain more than
// clipping loses.

#include "compiler/precision/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tfc {
namespace {

/// The variance of rounding to whole numbers.
constexpr double kRounding = 1.0 / 12;
constexpr double kLargestWeightCode = 127;
constexpr double kTiny = 1e-300;

double square(double x) { return x * x; }

struct Ranges {
  Reals lows;
  Reals highs;

  double scale(std::size_t channel) const { return (highs[channel] - lows[channel]) / kLastCode; }
};

/// With a `balance` of 0 all channels get the widest range, and with 1 each would get its own. That
/// would leave no room for what the samples did not show.
Ranges balanced_ranges(const Observation& observed, double balance) {
  constexpr double kNarrowest = 0.02;
  constexpr double kHeadroom = 2;
  Reals widths(observed.channels());
  std::ranges::transform(observed.highs, observed.lows, widths.begin(), std::minus());
  const double widest = std::ranges::max(widths);
  const double lowest = std::ranges::min(observed.lows);
  const double share_below = -lowest / (std::ranges::max(observed.highs) - lowest);
  Ranges ranges;
  for (Int c = 0; c < observed.channels(); ++c) {
    const double share = std::clamp(kHeadroom * widths[c] / widest, kNarrowest, 1.0);
    const double width = widest * std::pow(share, balance);
    const double slack = width - widths[c];
    ranges.lows.push_back(observed.lows[c] - slack * share_below);
    ranges.highs.push_back(observed.highs[c] + slack * (1 - share_below));
  }
  return ranges;
}

/// How the noise of each channel reaches the results of all readers.
class Sensitivity {
 public:
  Sensitivity(const Observation& observed, std::span<const Consumer> consumers,
              bool has_other_readers)
      : observed_(&observed), consumers_(consumers), importances_(observed.channels()) {
    const auto readers = static_cast<double>(consumers.size() + (has_other_readers ? 1 : 0));
    const auto add = [&](const Reals& energies) {
      double signal = kTiny;
      for (Int c = 0; c < observed.channels(); ++c)
        signal += energies[c] * (observed.variances[c] + kMeanAsSignal * square(observed.means[c]));
      signals_.push_back(signal * readers);
      for (Int c = 0; c < observed.channels(); ++c)
        importances_[c] += energies[c] / signals_.back();
    };
    for (const Consumer& consumer : consumers) {
      Reals energies(consumer.filter.all_inputs());
      consumer.filter.for_each([&](Int index, Int input, Int /*output*/) {
        energies[input] += square(consumer.weights[index]);
      });
      energies.erase(energies.begin(), energies.begin() + consumer.first_channel);
      add(energies);
    }
    if (has_other_readers) add(Reals(observed.channels(), 1));
  }

  double importance(Int channel) const { return importances_[channel]; }

  double rounding_noise(const Ranges& ranges) const {
    double noise = 0;
    for (Int c = 0; c < observed_->channels(); ++c)
      noise += importances_[c] * observed_->densities[c] * square(ranges.scale(c)) * kRounding;
    return noise;
  }

  /// The bias makes up for what the means meet, so only the variances count.
  double weight_noise(const Ranges& ranges) const {
    double noise = 0;
    for (std::size_t i = 0; i < consumers_.size(); ++i) {
      const auto& [filter, weights, first] = consumers_[i];
      Reals scales(filter.all_inputs());
      Reals code_variances(filter.groups);
      for (Int c = 0; c < observed_->channels(); ++c) {
        scales[first + c] = ranges.scale(c);
        code_variances[(first + c) / filter.inputs] +=
            observed_->variances[c] / square(ranges.scale(c));
      }
      Reals largest(filter.all_outputs());
      filter.for_each([&](Int index, Int input, Int output) {
        largest[output] = std::max(largest[output], std::abs(weights[index]) * scales[input]);
      });
      for (Int output = 0; output < filter.all_outputs(); ++output) {
        noise += square(largest[output] / kLargestWeightCode) * kRounding *
                 static_cast<double>(filter.taps) * code_variances[output / filter.outputs] /
                 signals_[i];
      }
    }
    return noise;
  }

 private:
  /// Counting this share of the mean keeps the signal of a nearly constant tensor from vanishing.
  static constexpr double kMeanAsSignal = 0.01;

  const Observation* observed_;
  std::span<const Consumer> consumers_;
  Reals importances_;
  Reals signals_;
};

constexpr Int kBins = 64;

double share_at(Int bin) { return static_cast<double>(bin) / kBins; }

/// The noise of clipping at one end of the ranges, for each share of `ends` that is kept.
Reals clipping_noises(const Observation& observed, const Sensitivity& sensitivity,
                      const Reals& ends) {
  // Clipping errs always one way, and at the values that matter most.
  constexpr double kClippingHurts = 4;
  const Int channels = observed.channels();
  Reals to_bins(channels);
  Reals weights(channels);
  for (Int c = 0; c < channels; ++c) {
    to_bins[c] = ends[c] != 0 ? kBins / ends[c] : 0;
    weights[c] = kClippingHurts * sensitivity.importance(c) * square(ends[c]);
  }
  Reals histogram(kBins + 1);
  const auto count = [&](std::span<const float> rows, double share) {
    for (std::size_t row = 0; row < rows.size(); row += channels) {
      for (Int c = 0; c < channels; ++c) {
        const double bin = rows[row + c] * to_bins[c] + 0.5;
        if (bin >= 1) histogram[std::min(static_cast<Int>(bin), kBins)] += share * weights[c];
      }
    }
  };
  count(observed.pixels(), observed.pixel_share());
  count(observed.extremes(), observed.extreme_share());
  Reals noises(kBins + 1);
  for (Int kept = 0; kept <= kBins; ++kept) {
    for (Int bin = kept; bin <= kBins; ++bin)
      noises[kept] += histogram[bin] * square(share_at(bin - kept));
  }
  return noises;
}

/// Draws in the ends, and returns the noise of rounding and clipping that is left.
double clip(Ranges& ranges, const Observation& observed, const Sensitivity& sensitivity) {
  constexpr Int kLeastKept = kBins / 8;
  const Ranges whole = ranges;
  const auto kept = [&](Int low, Int high) {
    Ranges part = whole;
    for (double& end : part.lows) end *= share_at(low);
    for (double& end : part.highs) end *= share_at(high);
    return part;
  };
  const Reals below = clipping_noises(observed, sensitivity, whole.lows);
  const Reals above = clipping_noises(observed, sensitivity, whole.highs);
  const auto noise = [&](Int low, Int high) {
    return sensitivity.rounding_noise(kept(low, high)) + below[low] + above[high];
  };
  Int low = kBins;
  Int high = kBins;
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (; high > kLeastKept && noise(low, high - 1) < noise(low, high); --high) has_moved = true;
    for (; low > kLeastKept && noise(low - 1, high) < noise(low, high); --low) has_moved = true;
  }
  ranges = kept(low, high);
  return noise(low, high);
}

/// Few pixels do not show how far others reach, so their ranges are widened by this factor.
double room_for_unseen(const Observation& observed) {
  // This gives a third more for 80 pixels, and nearly twice the range for 10.
  constexpr double kEnoughPixels = 400;
  constexpr double kPower = 1.0 / 6;
  return std::pow(std::max(kEnoughPixels * observed.extreme_share(), 1.0), kPower);
}

/// Returns the noise that this adds.
double widen_ranges(Ranges& ranges, double factor, const Sensitivity& sensitivity) {
  const double before = sensitivity.rounding_noise(ranges);
  for (double& end : ranges.lows) end *= factor;
  for (double& end : ranges.highs) end *= factor;
  return sensitivity.rounding_noise(ranges) - before;
}

/// For each row that was kept, how far its furthest value is from 0, in units of the scale.
Reals row_reaches(const Ranges& ranges, const Observation& observed) {
  const std::span pixels = observed.pixels();
  Reals reaches;
  for (std::size_t row = 0; row < pixels.size(); row += observed.channels()) {
    double& reach = reaches.emplace_back();
    for (Int c = 0; c < observed.channels(); ++c)
      reach = std::max(reach, std::abs(pixels[row + c]) / ranges.scale(c));
  }
  return reaches;
}

/// The noise of rounding if each row had its own range, around zero.
double noise_by_rows(const Ranges& ranges, const Observation& observed,
                     const Sensitivity& sensitivity) {
  double mean_square_factor = 0;
  for (const double reach : row_reaches(ranges, observed))
    mean_square_factor += observed.pixel_share() * square(2 * reach / kLastCode);
  return mean_square_factor * sensitivity.rounding_noise(ranges);
}

/// Whether the rows are few, and differ among themselves by more than the room that others get.
bool may_clip_unseen_rows(const Ranges& ranges, const Observation& observed) {
  Reals reaches = row_reaches(ranges, observed);
  std::ranges::sort(reaches);
  const double room = room_for_unseen(observed);
  return room > 1 && reaches.back() > room * reaches[reaches.size() / 2];
}

}  // namespace

Calibration calibrate(const Observation& observed, std::span<const Consumer> consumers,
                      bool has_other_readers) {
  // Ranges at run time take a pass of their own, so they must halve a noise that matters.
  constexpr double kNotableNoise = 0.01 * 0.01;
  // A channel that is quiet in the samples may be loud in other inputs, and then clips. So a
  // narrower range must save this much, for each unit of balance.
  constexpr double kRiskOfBalance = 0.02 * 0.02;
  const Sensitivity sensitivity(observed, consumers, has_other_readers);
  Ranges ranges;
  double weight_noise = 0;
  double least = HUGE_VAL;
  for (const double balance : {0.0, 0.25, 0.5, 0.75}) {
    Ranges tried = balanced_ranges(observed, balance);
    const double of_weights = sensitivity.weight_noise(tried);
    const double noise = sensitivity.rounding_noise(tried) + of_weights + balance * kRiskOfBalance;
    if (!ranges.lows.empty() && noise >= least) break;
    ranges = std::move(tried);
    weight_noise = of_weights;
    least = noise;
  }
  double fixed = clip(ranges, observed, sensitivity) + weight_noise;
  fixed += widen_ranges(ranges, room_for_unseen(observed), sensitivity);
  const bool has_rows = std::ranges::all_of(consumers, [](const Consumer& consumer) {
    return consumer.filter.taps == 1 && consumer.filter.groups == 1;
  });
  const auto rows_halve_the_noise = [&] {
    return fixed > kNotableNoise &&
           noise_by_rows(ranges, observed, sensitivity) + weight_noise < fixed / 2;
  };
  // A row that takes its own range is not clipped, however far it reaches, nor lost if quiet.
  const bool prefers_rows =
      has_rows && (observed.has_outliers() || observed.has_quiet_samples() ||
                   may_clip_unseen_rows(ranges, observed) || rows_halve_the_noise());

  // A bias that suits the loud samples would outweigh the quiet ones, and make noise of silence.
  const Reals means = observed.has_quiet_samples() ? Reals(observed.channels()) : observed.means;
  Calibration result{.prefers_rows = prefers_rows, .means = means, .error = std::sqrt(fixed)};
  for (Int c = 0; c < observed.channels(); ++c) {
    result.quantization.scales.push_back(ranges.scale(c));
    result.quantization.zero_points.push_back(std::round(-ranges.lows[c] / ranges.scale(c)));
  }
  return result;
}

}  // namespace tfc
