// Images read between their pixels: filtered resizing, crops and projective transforms.
// Positions are rounded as in TensorFlow's float arithmetic, since that decides which pixel is
// read.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using enum Function;

Expr image_of(NodeContext& node) {
  expect_rank(node.input(0), 4, "images");
  const Shape& shape = node.input(0).shape();
  check_at_most(node.graph(), 1, least_of(shape[1], shape[2]), "its images are empty");
  return node.input(0);
}

Ints size_at(NodeContext& node, Int index) {
  const Ints size = node.sizes(index);
  check_at_most(node.graph(), 1, size.size() == 2 ? least_of(size[0], size[1]) : Size(0),
                "it needs a positive height and width");
  for (const Size extent : size) check_table_size(extent.most());
  return size;
}

/// For the filters, whose weights are worked out at compile time.
Ints fixed_size_at(NodeContext& node, Int index) {
  const Ints size = size_at(node, index);
  expect_fixed(dims_of(node.input(0), 1, 3), "the size of its images");
  expect_fixed(size, "the size of its result");
  return size;
}

/// The weights of the consecutive pixels, from `first` on, that make one result.
struct SourceSpan {
  Int first = 0;
  std::vector<double> weights;
};

/// Gives `op` its `count` rows for axis 1, or then its columns for axis 2. Result `i` is
/// `span_at(i)`. Pixels past the edge repeat the last one.
void add_axis(Resample& op, Expr x, Int axis, Int count,
              const std::function<SourceSpan(Int)>& span_at) {
  for (Int i = 0; i < count; ++i) {
    auto [source, weights] = span_at(i);
    if (weights.empty()) weights = {0};
    (axis == 1 ? op.row_taps : op.column_taps).push_back(std::ssize(weights));
    for (const double weight : weights)
      op.taps.emplace_back(std::min(source++, x.shape()[axis] - 1), weight);
    check_table_size(std::ssize(op.taps));
  }
}

Exprs lower_resize_area(NodeContext& node) {
  const Expr x = cast(image_of(node), DType::F32);
  Resample op;
  const Ints size = fixed_size_at(node, 1);
  const bool aligns = node.flag("align_corners");
  for (const Int axis : {1, 2}) {
    const Int count = size[axis - 1];
    const Int corner = aligns && count > 1 ? 1 : 0;
    check_table_size(x.shape()[axis]);
    require(x.shape()[axis] > corner, "align_corners leaves no area of an image of one pixel");
    const float scale =
        static_cast<float>(x.shape()[axis] - corner) / static_cast<float>(count - corner);
    add_axis(op, x, axis, count, [&](Int i) {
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
  return {make(op, {x})};
}

struct ResamplingFilter {
  float radius;
  /// Of a distance that is not negative.
  double (*weight)(double);
};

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

ResamplingFilter filter_of(NodeContext& node) {
  const std::string name =
      node.choice("kernel_type", {"lanczos3", "lanczos1", "lanczos5", "gaussian", "box", "triangle",
                                  "keyscubic", "mitchellcubic"});
  if (name == "lanczos1") return {1, lanczos<1>};
  if (name == "lanczos3") return {3, lanczos<3>};
  if (name == "lanczos5") return {5, lanczos<5>};
  if (name == "gaussian") return {1.5, [](double x) { return x < 1.5 ? std::exp(-2 * x * x) : 0; }};
  if (name == "box") return {1, [](double x) { return x < 0.5 ? 1 : x == 0.5 ? 0.5 : 0; }};
  if (name == "triangle") return {1, [](double x) { return std::max(1 - x, 0.0); }};
  if (name == "keyscubic") return {2, [](double x) { return cubic(x, 0, 0.5); }};
  return {2, [](double x) { return cubic(x, 1.0 / 3, 1.0 / 3); }};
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

Exprs lower_scale_and_translate(NodeContext& node) {
  const Expr x = cast(image_of(node), DType::F32);
  Resample op;
  const Ints size = fixed_size_at(node, 1);
  const std::vector<double> scales = reshape(node.known(2), {2}).doubles();
  const std::vector<double> shifts = reshape(node.known(3), {2}).doubles();
  const ResamplingFilter filter = filter_of(node);
  for (const Int axis : {1, 2}) {
    const auto step = static_cast<float>(1 / scales[axis - 1]);
    require(step > 0 && std::isfinite(step), "its scales must be positive");
    const float start = -step * static_cast<float>(shifts[axis - 1]);
    const float spread = node.flag("antialias", true) ? std::max(step, 1.0F) : 1;
    const Int extent = x.shape()[axis];
    check_table_size(extent);
    add_axis(op, x, axis, size[axis - 1], [&](Int i) {
      return span_around((static_cast<float>(i) + 0.5F) * step + start, extent, filter, spread);
    });
  }
  return {make(op, {x})};
}

/// A float32 product that no kernel fuses with a sum, which would round once instead of twice.
Expr rounded_product(Expr a, Expr b) {
  return cast(cast(a, DType::F64) * cast(b, DType::F64), DType::F32);
}
Expr truncated(Expr x) { return apply(Sign, {x}) * apply(Floor, {apply(Abs, {x})}); }
/// Halves go away from zero.
Expr nearest_whole(Expr x) { return truncated(x) + truncated((x - truncated(x)) * 2); }

/// Reads images at float32 positions of shape [results, height, width, 1], or ones that broadcast.
struct ImageSampler {
  Expr images;
  /// Which image each result reads, as int64.
  Expr numbers;
  /// What lies outside the images. Without it, any pixel may be read there.
  std::optional<Expr> outside;
  /// Whether it mixes pixels as TensorFlow's projective transform does: with a weight for each of
  /// two, even where one weight is 0.
  bool weighs_pixels = false;

  Expr pixel(Expr y, Expr x) const {
    const Shape& shape = images.shape();
    const auto fits = [&](Expr position, Int axis) {
      return is_within(position, 0, Size(shape[axis]) - 1);
    };
    const Size pixels = product(dims_of(images, 0, 3));
    const bool is_small = std::in_range<std::int32_t>(pixels.most());
    const DType dtype = is_small ? DType::I32 : DType::I64;
    const auto cell = [&](Expr position, Int axis) {
      return cast(select(fits(position, axis), position, 0), dtype);
    };
    const Expr rows = (cast(numbers, dtype) * shape[1] + cell(y, 1)) * shape[2] + cell(x, 2);
    const Expr read = gather(reshape(images, {pixels, shape[3]}), without_dims(rows, {3}));
    return outside ? select(both(fits(y, 1), fits(x, 2)), read, *outside) : read;
  }

  Expr nearest(Expr y, Expr x) const { return pixel(nearest_whole(y), nearest_whole(x)); }

  /// In float32.
  Expr bilinear(Expr y, Expr x) const {
    const auto between = [&](Expr position, const auto& read) {
      const Expr low = apply(Floor, {position});
      const Expr first = cast(read(low), DType::F32);
      const Expr high = weighs_pixels ? low + 1 : apply(Ceil, {position});
      const Expr second = cast(read(high), DType::F32);
      // The result is cast to integers, where the last bit counts.
      if (weighs_pixels && !is_float(images.dtype()))
        return rounded_product(high - position, first) + rounded_product(position - low, second);
      // This keeps a flat image flat, but makes NaN of an infinity.
      const Expr mixed = first + (second - first) * (position - low);
      if (!weighs_pixels) return mixed;
      return select(apply(IsFinite, {mixed}), mixed,
                    (high - position) * first + (position - low) * second);
    };
    return between(
        y, [&](Expr row) { return between(x, [&](Expr column) { return pixel(row, column); }); });
  }
};

Exprs lower_crop_and_resize(NodeContext& node) {
  const Expr images = image_of(node);
  const Int count = node.input(2).count();
  const std::string misfit = "it needs four float32 coordinates and an index for each box";
  require(node.input(1).dtype() == DType::F32, "{}", misfit);
  const Expr boxes = reshape(conformed(node.input(1), {count, 4}, misfit), {count, 1, 1, 4});
  const auto extent = [&](Int dim) { return Size(images.shape()[dim]); };
  const ImageSampler sampler{.images = images,
                             .numbers = reshape(cast(node.input(2), DType::I64), {count, 1, 1, 1})};
  check_all(is_within(sampler.numbers, 0, extent(0) - 1),
            text("a box's index is not in [0, {})", to_string(extent(0))));
  check_all(apply(IsFinite, {boxes}), "a box has a coordinate that is not finite");
  const Ints size = size_at(node, 3);
  const auto positions = [&](Int axis) {
    const Expr last = size_scalar(node.graph(), extent(axis + 1) - 1, DType::F32);
    const Expr begin = channel(boxes, axis);
    const Expr end = channel(boxes, axis + 2);
    const Size steps = Size(size[axis]) - 1;
    const Expr middle = rounded_product(begin + end, last * 0.5);
    if (steps == 0) return middle;
    const Expr step =
        cast(cast(rounded_product(end - begin, last), DType::F64) / steps, DType::F32);
    const Expr spread = rounded_product(begin, last) +
                        rounded_product(counting(node.graph(), size[axis], 2 - axis), step);
    return steps.least() > 0 ? spread
                             : select(equal(size_scalar(node.graph(), steps), 0), middle, spread);
  };
  const Expr y = positions(0);
  const Expr x = positions(1);
  const Expr values = node.choice("method", {"bilinear", "nearest"}) == "nearest"
                          ? sampler.nearest(y, x)
                          : sampler.bilinear(y, x);
  const Expr is_inside = both(is_within(y, 0, extent(1) - 1), is_within(x, 0, extent(2) - 1));
  return {select(is_inside, cast(values, DType::F32), node.real("extrapolation_value", 0))};
}

/// Where `mode` finds what lies at position `x` of an axis that it extends.
Expr brought_inside(Expr x, Size extent, std::string_view mode) {
  if (mode == "CONSTANT") return x;
  const Expr is_before = less(x, 0);
  const Expr is_after = less(extent - 1, x);
  if (mode == "REFLECT") {
    const Expr rest = x - truncated(x / (2 * extent)) * (2 * extent);
    x = select(is_before, select(less(rest, -extent), rest + 2 * extent, -rest - 1),
               select(less(rest, extent), rest, 2 * extent - rest - 1));
  } else if (mode == "WRAP" && extent != 1) {
    const Expr laps = truncated(x / greatest_of(extent - 1, 1));
    x = select(is_before, x + (1 - laps) * extent, select(is_after, x - laps * extent, x));
  }
  return clamped(x, 0, extent - 1);
}

Exprs lower_projective_transform(NodeContext& node) {
  const Expr images = image_of(node);
  require(node.dtype("dtype", images.dtype()) == images.dtype(),
          "its dtype is not that of its images");
  const Int batch = images.shape()[0];
  const std::string misfit = "it needs 8 float32 numbers, for all images or for each";
  require(node.input(1).dtype() == DType::F32, "{}", misfit);
  const Expr rows = conformed(node.input(1), joined(dims_of(node.input(1), 0, -1), {8}), misfit);
  require(rows.rank() == 2, "{}", misfit);
  const Int matrices = rows.shape()[0] == 1 ? 1 : batch;
  const Expr matrix = reshape(broadcast_to(rows, {matrices, 8}), {matrices, 1, 1, 8});
  const Ints size = size_at(node, 2);
  const auto linear = [&](Int first) {
    return rounded_product(channel(matrix, first), counting(node.graph(), size[1], 1)) +
           rounded_product(channel(matrix, first + 1), counting(node.graph(), size[0], 2));
  };
  const Expr depth = linear(6) + 1;
  const std::string mode = node.choice("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"});
  const Expr x = brought_inside((linear(0) + channel(matrix, 2)) / depth, images.shape()[2], mode);
  const Expr y = brought_inside((linear(3) + channel(matrix, 5)) / depth, images.shape()[1], mode);

  const Expr fill = node.op().ends_with("V3") ? reshape(cast(node.input(3), images.dtype()), {})
                                              : scalar_like(images, 0);
  const ImageSampler sampler{.images = images,
                             .numbers = counting(node.graph(), batch, 3),
                             .outside = fill,
                             .weighs_pixels = true};
  const bool is_nearest = node.choice("interpolation", {"NEAREST", "BILINEAR"}) == "NEAREST";
  return {
      select(equal(depth, 0), fill,
             cast(is_nearest ? sampler.nearest(y, x) : sampler.bilinear(y, x), images.dtype()))};
}

}  // namespace

OpFamily resampling_ops() {
  return {"Resampling", all_following_sizes({
                            {{"ResizeArea"}, lower_resize_area, "a fixed height and width"},
                            {{"ScaleAndTranslate"},
                             lower_scale_and_translate,
                             "a constant scale and translation, and a fixed height and width"},
                            {{"CropAndResize"}, lower_crop_and_resize},
                            {{"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"},
                             lower_projective_transform},
                        })};
}

}  // namespace tfc::tf
