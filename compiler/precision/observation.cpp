#include "compiler/precision/observation.hpp"

#include <algorithm>
#include <cmath>
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

/// Of one tensor, over all samples.
constexpr Int kKeptValues = Int{1} << 17;
constexpr Int kLeastKeptPixels = 512;

double fraction_at(Int index) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  return std::fmod(static_cast<double>(index) * kGoldenRatio, 1);
}

/// `count` places below `total`, spread evenly but with no period that an image's rows could share.
Ints scattered_places(Int total, Int count) {
  Ints places;
  for (Int i = 0; i < count; ++i) {
    const Interval part = share_of(total, count, i);
    places.push_back(part.begin +
                     static_cast<Int>(fraction_at(i) * static_cast<double>(part.size())));
  }
  return places;
}

/// The same for a total that varies, and at most `most` places.
Expr scattered_places(Graph& graph, Size total, Int most) {
  std::vector<double> steps;
  for (Int i = 0; i < most; ++i) steps.push_back(static_cast<double>(i) + fraction_at(i));
  const Size count = least_of(total, most);
  const Expr shares =
      slice_along(constant(graph, {DType::F64, {most}}, steps), 0, 0, count) / count;
  return minimum(cast(shares * total, DType::I64), total - 1);
}

void append(std::vector<float>& values, Bytes bytes) {
  values.append_range(
      std::span(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)));
}

}  // namespace

Observation::Observation(Expr value, Int samples) : channels_(value.shape().back()) {
  Graph& graph = value.graph();
  const Size pixels = Size(value.count()) / channels_;
  const Int wanted = std::min(
      pixels.most(), ceil_div(std::max(kKeptValues / channels_, kLeastKeptPixels), samples));
  const Expr places =
      pixels.varies() ? scattered_places(graph, pixels, wanted)
                      : constant(graph, {DType::I32, {wanted}}, scattered_places(pixels, wanted));
  const Expr rows = reshape(value, {pixels, channels_});
  for (const Expr output :
       {make(Gather{}, {rows, places}), reduce(rows, Reduction::Min, {0}),
        reduce(rows, Reduction::Max, {0}), size_scalar(graph, pixels, DType::F32)})
    graph.add_output("observation " + std::to_string(graph.outputs().size()), output.id());
}

void Observation::add_run(std::span<const TensorBytes> outputs) {
  if (outputs[0].bytes.empty()) return;
  append(pixels_, outputs[0].bytes);
  append(extremes_, outputs[1].bytes);
  append(extremes_, outputs[2].bytes);
  all_pixels_ += *reinterpret_cast<const float*>(outputs[3].bytes.data());
}

double Observation::pixel_share() const {
  return static_cast<double>(channels_) / static_cast<double>(pixels_.size());
}

bool Observation::finish() {
  // Steps far below this would leave float32's range when they are multiplied.
  constexpr double kLeastReach = 1e-15;
  constexpr double kMostReach = 1e15;
  const auto is_usable = [](float value) { return std::abs(value) < kMostReach; };
  if (extremes_.empty() || !std::ranges::all_of(extremes_, is_usable)) return false;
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
