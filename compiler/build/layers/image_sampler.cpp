#include "compiler/build/layers/image_sampler.hpp"

#include <utility>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"

namespace tfc {
namespace {

using enum Function;

/// Halves go away from zero.
Expr nearest_whole(Expr x) { return truncated(x) + truncated((x - truncated(x)) * 2); }

}  // namespace

Expr ImageSampler::pixel(Expr y, Expr x) const {
  const Dims& shape = images.shape();
  const auto fits = [&](Expr position, Int axis) {
    return is_within(position, 0, shape[axis] - 1);
  };
  const Dim pixels = product(dims_of(images, 0, 3));
  const bool is_small = std::in_range<std::int32_t>(pixels.most());
  const DType dtype = is_small ? DType::I32 : DType::I64;
  const auto cell = [&](Expr position, Int axis) {
    return cast(select(fits(position, axis), position, 0), dtype);
  };
  const Expr rows = (cast(numbers, dtype) * shape[1] + cell(y, 1)) * shape[2] + cell(x, 2);
  const Expr read = gather(reshape(images, {pixels, shape[3]}), without_dims(rows, {3}));
  return outside ? select(both(fits(y, 1), fits(x, 2)), read, *outside) : read;
}

Expr ImageSampler::bilinear(Expr y, Expr x) const {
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

Expr ImageSampler::nearest(Expr y, Expr x) const {
  return pixel(nearest_whole(y), nearest_whole(x));
}

Expr rounded_product(Expr a, Expr b) {
  return cast(cast(a, DType::F64) * cast(b, DType::F64), DType::F32);
}

Expr truncated(Expr x) { return apply(Sign, {x}) * apply(Floor, {apply(Abs, {x})}); }

}  // namespace tfc
