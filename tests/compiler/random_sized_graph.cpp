#include "tests/compiler/random_sized_graph.hpp"

#include <cmath>

#include "tests/compiler/random_ops.hpp"

namespace tfc::test {
namespace {

/// Each value is a batch of images with a fixed number of channels. The batch may be empty, but no
/// image is, except within a move.
class RandomSizedGraph : RandomOps {
 public:
  explicit RandomSizedGraph(TestGraph& g) : RandomOps(g) {}

  void build(Dims images) {
    using Self = RandomSizedGraph;
    static constexpr auto kMoves = std::to_array<Expr (Self::*)(Expr)>(
        {&Self::unary, &Self::convolving, &Self::convolving, &Self::convolving, &Self::residual,
         &Self::enlarging, &Self::pooled, &Self::skip_connection, &Self::normalized,
         &Self::attention, &Self::moved, &Self::moved, &Self::masked, &Self::repeated,
         &Self::windowed, &Self::cropped, &Self::segmented});
    images.push_back(any(Ints{1, 3, 8, 19}));
    values_ = {g().input(images)};
    for (Int moves = between(2, 7); moves > 0; --moves)
      values_.push_back((this->*any(kMoves))(values_.back()));
    g().add_outputs({any(values_), values_.back()});
  }

 private:
  static Int channels(Expr x) { return x.shape().back().fixed(); }
  Expr shape_of(Expr x) const { return g().op("Shape", {x}); }
  Expr extent(Expr x, Int dim) const { return slice_along(shape_of(x), 0, dim, 1); }
  Expr dense(Expr x, Int width) const {
    const double size = 1 / std::sqrt(static_cast<double>(channels(x)));
    return g().op("BatchMatMulV2", {x, g().weights({channels(x), width}, size)});
  }

  Expr pixels_of(Expr x) const { return g().op("Reshape", {x, g().ints({-1, channels(x)})}); }
  /// x[:, begin:end], for bounds that are vectors of one integer.
  Expr rows_between(Expr x, Expr begin, Expr end) const {
    const auto after_batch = [&](Expr bound) { return concat({g().ints({0}), bound}, 0); };
    return g().op("StridedSlice", {x, after_batch(begin), after_batch(end), g().ints({1, 1})},
                  {{"begin_mask", 1}, {"end_mask", 1}});
  }

  Expr convolving(Expr x) {
    const Int size = any(Ints{1, 3, 3, 4});
    const Int stride = chance(3) ? 2 : 1;
    const Int width = any(Ints{5, 16, 32});
    const Expr y =
        chance(4) ? g().depthwise(x, size, stride) : g().convolve(x, {size, size}, width, stride);
    return apply(Function::Relu6, {y + g().weights({channels(y)})});
  }

  Expr residual(Expr x) {
    const Expr wide = apply(Function::Relu6, {g().convolve(x, {1, 1}, 48)});
    return x + g().convolve(apply(Function::Relu6, {g().depthwise(wide, 3)}), {1, 1}, channels(x));
  }

  Expr enlarging(Expr x) {
    if (std::exchange(has_enlarged_, true)) return x;
    const Expr size = slice_along(shape_of(x), 0, 1, 2) * 2 - between(0, 1);
    const Expr shape = concat({extent(x, 0), size, g().ints({4})}, 0);
    return g().op("Conv2DBackpropInput", {shape, g().weights({3, 3, 4, channels(x)}, 0.2), x},
                  {{"strides", Ints{1, 2, 2, 1}}, {"padding", "SAME"}});
  }

  Expr pooled(Expr x) {
    const char* name = any({"MaxPool", "AvgPool"});
    const Int size = between(2, 3);
    return g().pool(name, x, size, between(1, 2));
  }

  Expr skip_connection(Expr x) {
    const Expr earlier = any(values_);
    const Expr size = slice_along(shape_of(earlier), 0, 1, 2);
    const char* name = any({"ResizeBilinear", "ResizeNearestNeighbor"});
    return concat({g().op(name, {x, size}, {{"half_pixel_centers", between(0, 1)}}), earlier}, 3);
  }

  Expr normalized(Expr x) {
    const Ints axes = any(std::vector<Ints>{{3}, {1, 2}, {1, 2, 3}, {0, 1, 2}});
    const Expr centred = x - reduce(x, Reduction::Mean, axes);
    return centred *
           apply(Function::Rsqrt, {reduce(centred * centred, Reduction::Mean, axes) + 0.3});
  }

  Expr attention(Expr x) {
    const Expr rows =
        chance(2) ? x
                  : g().op("Reshape", {x, concat({extent(x, 0), g().ints({-1, channels(x)})}, 0)});
    const Expr queries = dense(rows, 16);
    const Expr scores = g().op("BatchMatMulV2", {queries, dense(rows, 16)}, {{"adj_y", 1}}) * 0.1;
    const Expr mixed =
        g().op("BatchMatMulV2", {g().op("Softmax", {scores}), dense(rows, channels(x))});
    return g().op("Reshape", {mixed, shape_of(x)}) + x;
  }

  Expr moved(Expr x) {
    const Int axis = between(1, 2);
    switch (between(0, 4)) {
      case 0: return transpose(x, {0, 2, 1, 3});
      case 1: return concat({g().op("ReverseV2", {x, g().ints({axis})}), x}, axis);
      case 2: {
        const Expr to_multiple = tfc::binary(Function::FloorMod, -extent(x, 2), 4);
        const Expr cells = concat({g().ints({0, 0, 1, 1, 0}), to_multiple, g().ints({0, 0})}, 0);
        return g().op("Pad", {x, reshape(cells, {4, 2})});
      }
      case 3: return g().op("Cumsum", {x, g().integer(axis)}) / 8;
      default:
        return g().op(
            "StridedSlice",
            {x, g().ints({0, -3, 0}), g().ints({0, 0, 0}), g().ints({1, 1, any(Ints{2, -1})})},
            {{"begin_mask", 5}, {"end_mask", 7}});
    }
  }

  /// Adds what a layer makes of the pixels that the data pick, which may be none.
  Expr masked(Expr x) {
    const Expr picks = g().op("Where", {less(any(Ints{0, 2}), g().input({1, 3}))});
    const Expr pixels = concat({pixels_of(x), g().weights({1, channels(x)})}, 0);
    const Expr places = tfc::binary(Function::FloorMod, slice_along(picks, 1, 1, 1),
                                    cast(extent(pixels, 0), DType::I64));
    return x + reduce(bounded(dense(g().op("GatherNd", {pixels, places}), channels(x))),
                      Reduction::Sum, {0});
  }

  /// Cuts the images into windows and puts them back, by reshapes whose -1 is a quotient of sizes.
  Expr windowed(Expr x) {
    const Int side = between(2, 4);
    // Either way the extents become multiples, but only one spelling shows it.
    const auto margin = [&](Int dim) {
      const Expr rest = tfc::binary(Function::FloorMod, extent(x, dim), side);
      return chance(2) ? tfc::binary(Function::FloorMod, side - rest, side)
                       : select(equal(rest, 0), 0, side - rest);
    };
    const Expr cells =
        concat({g().ints({0, 0, 0}), margin(1), g().ints({0}), margin(2), g().ints({0, 0})}, 0);
    const Expr padded = g().op("Pad", {x, reshape(cells, {4, 2})});
    const Expr counts =
        tfc::binary(Function::FloorDiv, slice_along(shape_of(padded), 0, 1, 2), side);
    const auto reshaped = [&](Expr y, Exprs extents) {
      extents.insert(extents.begin(), g().ints({-1}));
      extents.push_back(g().ints({channels(x)}));
      return g().op("Reshape", {y, concat(extents, 0)});
    };
    const auto [down, across] =
        std::pair(slice_along(counts, 0, 0, 1), slice_along(counts, 0, 1, 1));
    const Expr within = g().ints({side});
    const Ints swap = {0, 1, 3, 2, 4, 5};
    Expr y = transpose(reshaped(padded, {down, within, across, within}), swap);
    y = bounded(dense(reshaped(y, {within * within}), channels(x)));
    y = reshaped(transpose(reshaped(y, {down, across, within, within}), swap),
                 {extent(padded, 1), extent(padded, 2)});
    return x + g().op("Slice", {y, g().ints({0, 0, 0, 0}), shape_of(x)});
  }

  /// Adds what layers make of a few rows, which may be none.
  Expr cropped(Expr x) {
    Expr begin = g().ints({between(1, 6)});
    if (chance(2)) begin = cast(g().input({1}) * 6, DType::I32);
    Expr rows = rows_between(x, begin, chance(2) ? begin + between(1, 4) : extent(x, 1));
    if (chance(2))
      rows = g().op("Pad", {rows, reshape(g().ints({0, 0, 2, 2, 1, 1, 0, 0}), {4, 2})});
    rows = chance(3) ? g().depthwise(rows, 3) : g().convolve(rows, {3, 3}, channels(x));
    return x + reduce(bounded(rows), Reduction::Sum, {1, 2}) / 16;
  }

  /// Adds a result whose size is the greatest of a selection, which may be empty.
  Expr segmented(Expr x) {
    const Expr picks = g().op("Where", {less(any(Ints{0, 2}), g().input({3, 2}))});
    const Expr ids = reshape(slice_along(picks, 1, 0, 1), {picks.shape()[0]});
    const Expr rows = g().op("GatherNd", {g().weights({3, 2, channels(x)}), picks});
    if (chance(2)) return x + reduce(g().op("SegmentSum", {rows, ids}), Reduction::Sum, {0});
    const Expr count = maximum(reshape(reduce(cast(ids, DType::I32), Reduction::Max, {0}), {}), 0);
    const Expr numbers = g().op("Range", {g().integer(0), count, g().integer(1)});
    return x + reduce(cast(numbers, DType::F32), Reduction::Sum, {0});
  }

  Expr repeated(Expr x) {
    const Expr times = reshape(minimum(extent(x, 1), 3), {});
    return g().loop(times, {x}, {}, [](TestGraph& body, const Exprs& carried, const Exprs&) {
      return Exprs{bounded(body.depthwise(carried[0], 3))};
    })[0];
  }

  bool has_enlarged_ = false;
};

}  // namespace

void build_random_sized_graph(TestGraph& g, const Dims& images) {
  RandomSizedGraph(g).build(images);
}

}  // namespace tfc::test
