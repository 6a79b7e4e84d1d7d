#include "kernels/contract/resize_filters.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/failure.hpp"

namespace tfc::resizing {
namespace {

struct ResamplingFilter {
  float radius;
  /// The weight of a pixel at a distance, which is not negative.
  double (*weight)(double);
};

void check_tap_count(Int taps) {
  constexpr Int kMostTaps = Int{1} << 25;
  if (taps > kMostTaps)
    fail(Cause::kOverLimit, "its filters are over the limit of {} taps; use smaller images",
         kMostTaps);
}

/// The weights of the consecutive pixels, from `first` on, that make one result.
struct SourceSpan {
  Int first = 0;
  Vector<double> weights;
};

/// Gives `op` its `count` rows for axis 1, or then its columns for axis 2. Result `i` is
/// `span_at(i)`. Pixels past the edge repeat the last one.
void add_axis(Resample& op, const Shape& image, Int axis, Int count, const auto& span_at) {
  check_tap_count(std::max(image[axis], count));
  for (Int i = 0; i < count; ++i) {
    auto [source, weights] = span_at(i);
    if (weights.empty()) weights = {0};
    (axis == 1 ? op.row_taps : op.column_taps).push_back(std::ssize(weights));
    for (const double weight : weights)
      op.taps.emplace_back(std::min(source++, image[axis] - 1), weight);
    check_tap_count(std::ssize(op.taps));
  }
}

/// The angles are rounded to float32, as TensorFlow's are. At a whole distance that decides the
/// sign of a weight that is nearly 0, and so of what it makes of an infinity.
template <int kRadius>
double lanczos(double x) {
  if (x > kRadius) return 0;
  if (x <= 1e-3) return 1;
  const float rounded = std::numbers::pi_v<float> * static_cast<float>(x);
  const double turn = rounded;
  const double window_turn = rounded / kRadius;
  return kRadius * std::sin(turn) * std::sin(window_turn) / (turn * turn);
}

/// Mitchell and Netravali's family of cubics.
double cubic(double x, double b, double c) {
  if (x >= 2) return 0;
  if (x >= 1)
    return ((((-b - 6 * c) * x + 6 * b + 30 * c) * x - 12 * b - 48 * c) * x + 8 * b + 24 * c) / 6;
  return (((12 - 9 * b - 6 * c) * x - 18 + 12 * b + 6 * c) * x * x + 6 - 2 * b) / 6;
}

/// The filter at `centre`, widened by `spread`, with weights that add up to 1.
SourceSpan span_around(float centre, Int extent, const ResamplingFilter& filter, float spread) {
  if (std::isnan(centre) || centre < 0 || centre > static_cast<float>(extent)) return {};
  const auto cell = [&](float position) {
    return static_cast<Int>(std::clamp<double>(position, 0, static_cast<double>(extent - 1)));
  };
  SourceSpan span{.first = cell(std::ceil(centre - filter.radius * spread - 0.5F))};
  double total = 0;
  for (Int source = span.first; source <= cell(std::floor(centre + filter.radius * spread - 0.5F));
       ++source) {
    total += span.weights.emplace_back(
        filter.weight(std::abs((static_cast<float>(source) + 0.5F - centre) * (1 / spread))));
  }
  if (std::abs(total) < 1000 * std::numeric_limits<float>::min()) return {};
  for (double& weight : span.weights) weight /= total;
  return span;
}

ResamplingFilter filter_of(Interpolation kind) {
  switch (kind) {
    case Interpolation::Box: return {1, [](double x) { return x < 0.5 ? 1 : x == 0.5 ? 0.5 : 0; }};
    case Interpolation::Triangle: return {1, [](double x) { return std::max(1 - x, 0.0); }};
    case Interpolation::Gaussian:
      return {1.5, [](double x) { return x < 1.5 ? std::exp(-2 * x * x) : 0; }};
    case Interpolation::Lanczos1: return {1, lanczos<1>};
    case Interpolation::Lanczos3: return {3, lanczos<3>};
    case Interpolation::Lanczos5: return {5, lanczos<5>};
    case Interpolation::KeysCubic: return {2, [](double x) { return cubic(x, 0, 0.5); }};
    default: return {2, [](double x) { return cubic(x, 1.0 / 3, 1.0 / 3); }};
  }
}

Int result_extent(const Resize& op, Int axis) { return (axis == 1 ? op.height : op.width).fixed(); }

/// Each result is the mean of the area that it covers.
Resample taps_by_area(const Resize& op, const Shape& image) {
  Resample taps;
  for (const Int axis : {1, 2}) {
    const Int count = result_extent(op, axis);
    const Int corner = op.sampling == Sampling::AlignCorners && count > 1 ? 1 : 0;
    require(image[axis] > corner, "align_corners leaves no area of an image of one pixel");
    const float scale =
        static_cast<float>(image[axis] - corner) / static_cast<float>(count - corner);
    add_axis(taps, image, axis, count, [&](Int i) {
      const double begin = static_cast<float>(i) * scale;
      const double end = static_cast<float>(i + 1) * scale;
      SourceSpan span{.first = static_cast<Int>(begin)};
      for (Int cell = span.first; static_cast<double>(cell) < end; ++cell) {
        span.weights.push_back((std::min(end, static_cast<double>(cell + 1)) -
                                std::max(begin, static_cast<double>(cell))) /
                               scale);
      }
      return span;
    });
  }
  return taps;
}

}  // namespace

Resample taps_of(const Resize& op, const Shape& image) {
  if (op.interpolation == Interpolation::Area) return taps_by_area(op, image);
  const auto scale = [&](Int axis) {
    return static_cast<float>(result_extent(op, axis)) / static_cast<float>(image[axis]);
  };
  return taps_of(op, image, {scale(1), scale(2)}, {0, 0});
}

Resample taps_of(const Resize& op, const Shape& image, std::array<float, 2> scales,
                 std::array<float, 2> shifts) {
  const ResamplingFilter filter = filter_of(op.interpolation);
  Resample taps;
  for (const Int axis : {1, 2}) {
    const auto step = static_cast<float>(1 / double{scales[axis - 1]});
    require(step > 0 && std::isfinite(step), "its scales must be positive");
    const float start = -step * shifts[axis - 1];
    const float spread = op.sampling == Sampling::Antialiased ? std::max(step, 1.0F) : 1;
    add_axis(taps, image, axis, result_extent(op, axis), [&](Int i) {
      return span_around((static_cast<float>(i) + 0.5F) * step + start, image[axis], filter,
                         spread);
    });
  }
  return taps;
}

}  // namespace tfc::resizing
