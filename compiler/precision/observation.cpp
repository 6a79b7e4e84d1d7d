#include "compiler/precision/observation.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

/// Of one tensor, over all samples.
constexpr Int kKeptValues = Int{1} << 17;
constexpr Int kLeastKeptPixels = 512;

/// `count` places below `total`, spread evenly but with no period that an image's rows could share.
Ints scattered_places(Int total, Int count) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  Ints places;
  for (Int i = 0; i < count; ++i) {
    const Interval part = share_of(total, count, i);
    const double fraction = std::fmod(static_cast<double>(i) * kGoldenRatio, 1);
    places.push_back(part.begin + static_cast<Int>(fraction * static_cast<double>(part.size())));
  }
  return places;
}

void append(std::vector<float>& values, Bytes bytes) {
  values.append_range(
      std::span(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)));
}

}  // namespace

Observation::Observation(Expr value, Int samples)
    : channels_(value.shape().back()),
      all_pixels_(
          static_cast<double>(samples * (value.count() / channels_))) {  // NOLINT(*-division)
  Graph& graph = value.graph();
  const Int pixels = value.count() / channels_;
  const Int wanted = ceil_div(std::max(kKeptValues / channels_, kLeastKeptPixels), samples);
  const Ints places = scattered_places(pixels, std::min(pixels, wanted));
  const Expr rows = reshape(value, {pixels, channels_});
  for (const Expr output :
       {make(Gather{}, {rows, constant(graph, {DType::I32, {std::ssize(places)}}, places)}),
        reduce(rows, Reduction::Min, {0}), reduce(rows, Reduction::Max, {0})})
    graph.add_output("observation " + std::to_string(graph.outputs().size()), output.id());
}

void Observation::add_run(std::span<const Bytes> outputs) {
  append(pixels_, outputs[0]);
  append(extremes_, outputs[1]);
  append(extremes_, outputs[2]);
}

double Observation::pixel_share() const {
  return static_cast<double>(channels_) / static_cast<double>(pixels_.size());
}

bool Observation::finish() {
  // Steps far below this would leave float32's range when they are multiplied.
  constexpr double kLeastReach = 1e-15;
  constexpr double kMostReach = 1e15;
  const auto is_usable = [](float value) { return std::abs(value) < kMostReach; };
  if (!std::ranges::all_of(extremes_, is_usable)) return false;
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
