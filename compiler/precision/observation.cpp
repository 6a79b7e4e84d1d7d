#include "compiler/precision/observation.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "compiler/precision/sample_error.hpp"
#include "compiler/precision/scattering.hpp"

namespace tfc {
namespace {

/// Of one tensor, over all samples.
constexpr Int kKeptValues = Int{1} << 17;
constexpr Int kLeastKeptPixels = 512;

/// As `scattered_places`, for a total that varies, and at most `most` places.
Expr scattered_varying_places(Graph& graph, Dim total, Int most) {
  std::vector<double> places;
  for (Int i = 0; i < most; ++i) places.push_back(static_cast<double>(i) + scattered_fraction(i));
  const Dim count = least_of(total, most);
  const Expr shares =
      slice_along(constant(graph, {DType::F64, {most}}, places), 0, 0, count) / count;
  return minimum(cast(shares * total, DType::I64), total - 1);
}

std::span<const float> floats_in(const TensorBytes& output) {
  return {reinterpret_cast<const float*>(output.bytes.data()), output.bytes.size() / sizeof(float)};
}

/// Into how many equal parts a run's pixels go, each with extremes of its own. They are the run's
/// samples if those lie one after another and are not too many.
Int parts_of_a_run(Dim pixels, Int runs, Int samples_per_run) {
  constexpr Int kMostParts = 2048;
  for (Int parts = std::min(samples_per_run, kMostParts / runs); parts > 1; --parts) {
    if (samples_per_run % parts == 0 && pixels.is_multiple_of(parts)) return parts;
  }
  return 1;
}

double largest_magnitude(std::span<const float> values) {
  return std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
}

/// Removes the rows of this length that reach beyond `limit`.
void drop_rows_beyond(double limit, Int length, std::vector<float>& values) {
  std::vector<float> within;
  for (const std::span<const float> row : std::span(values) | std::views::chunk(length)) {
    if (largest_magnitude(row) <= limit) within.append_range(row);
  }
  values = std::move(within);
}

}  // namespace

Observation::Observation(Expr value, Int runs, Int samples_per_run)
    : channels_(value.shape().back().fixed()) {
  Graph& graph = value.graph();
  const Dim pixels = value.count() / channels_;
  const Int wanted =
      std::min(pixels.most(), ceil_div(std::max(kKeptValues / channels_, kLeastKeptPixels), runs));
  const Expr places = pixels.varies() ? scattered_varying_places(graph, pixels, wanted)
                                      : constant(graph, {DType::I32, {wanted}},
                                                 scattered_places(pixels.fixed(), wanted));
  const Int count = parts_of_a_run(pixels, runs, samples_per_run);
  const Expr parts = reshape(value, {count, pixels / count, channels_});
  for (const Expr output : {make(Gather{}, {reshape(value, {pixels, channels_}), places}),
                            reduce(parts, Reduction::Min, {1}), reduce(parts, Reduction::Max, {1}),
                            size_scalar(graph, pixels, DType::F32)})
    graph.add_output("observation " + std::to_string(graph.outputs().size()), output.id());
}

void Observation::add_run(std::span<const TensorBytes> outputs, bool is_fitted) {
  if (outputs[0].bytes.empty()) return;
  const std::span least = floats_in(outputs[1]);
  const std::span greatest = floats_in(outputs[2]);
  for (const auto [low, high] : std::views::zip(least, greatest))
    is_finite_ &= std::isfinite(low) && std::isfinite(high);
  if (!is_fitted) return;
  pixels_.append_range(floats_in(outputs[0]));
  for (std::size_t first = 0; first < least.size(); first += channels_) {
    extremes_.append_range(least.subspan(first, channels_));
    extremes_.append_range(greatest.subspan(first, channels_));
  }
  all_pixels_ += floats_in(outputs[3])[0];
}

Reals Observation::sample_reaches() const {
  Reals reaches;
  for (const auto sample : std::span(extremes_) | std::views::chunk(2 * channels_))
    reaches.push_back(largest_magnitude(sample));
  std::ranges::sort(reaches);
  return reaches;
}

bool Observation::has_quiet_samples() const {
  // One sample in twenty is so many times below the loud ones.
  constexpr double kFarBelow = 16;
  const Reals reaches = sample_reaches();
  const Int count = std::ssize(reaches);
  return kFarBelow * reaches[count / 20] < reaches[nine_in_ten(count) - 1];
}

void Observation::drop_outliers() {
  // A range that held such a sample would cost nine in ten of the others two bits.
  constexpr double kBeyondMost = 4;
  // Or five bits to half of them. This finds outliers that are more than a tenth of the samples.
  constexpr double kBeyondHalf = 32;
  Reals reaches = sample_reaches();
  std::erase(reaches, 0);
  if (reaches.empty()) return;
  const Int count = std::ssize(reaches);
  const double fence = std::min(kBeyondMost * reaches[nine_in_ten(count) - 1],
                                kBeyondHalf * reaches[(count - 1) / 2]);
  has_outliers_ = reaches.back() > fence;
  if (!has_outliers_) return;
  const double furthest = *std::prev(std::ranges::upper_bound(reaches, fence));
  drop_rows_beyond(furthest, 2 * channels_, extremes_);
  drop_rows_beyond(furthest, channels_, pixels_);
}

double Observation::pixel_share() const {
  return static_cast<double>(channels_) / static_cast<double>(pixels_.size());
}

bool Observation::finish() {
  // Scales far below this would leave float32's range when they are multiplied.
  constexpr double kLeastReach = 1e-15;
  constexpr double kMostReach = 1e15;
  const auto is_usable = [](float value) { return std::abs(value) < kMostReach; };
  if (!is_finite_) return false;
  drop_outliers();
  if (pixels_.empty() || !std::ranges::all_of(extremes_, is_usable)) return false;
  lows = highs = means = variances = densities = Reals(channels_);
  for (std::size_t row = 0; row < extremes_.size(); row += channels_) {
    for (Int c = 0; c < channels_; ++c) {
      lows[c] = std::min<double>(lows[c], extremes_[row + c]);
      highs[c] = std::max<double>(highs[c], extremes_[row + c]);
    }
  }
  const double share = pixel_share();
  for (std::size_t row = 0; row < pixels_.size(); row += channels_) {
    for (Int c = 0; c < channels_; ++c) {
      const double value = pixels_[row + c];
      means[c] += share * value;
      variances[c] += share * value * value;
      densities[c] += value != 0 ? share : 0;
    }
  }
  for (Int c = 0; c < channels_; ++c)
    variances[c] = std::max(variances[c] - means[c] * means[c], 0.0);
  return std::ranges::max(highs) - std::ranges::min(lows) > kLeastReach;
}

}  // namespace tfc
