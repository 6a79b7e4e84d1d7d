#include "tests/compiler/random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::test {
namespace {

constexpr Int kMostElements = 6000;
constexpr Int kMostDepth = 2;

class RandomGraph {
 public:
  RandomGraph(TestGraph& g, bool only_moves) : g_(&g), only_moves_(only_moves) {}

  void build() {
    Shape shape = {between(1, 2), between(1, 9), between(1, 9), between(1, 35)};
    if (chance(6)) shape.insert(shape.begin() + 1, between(1, 3));
    if (only_moves_) shape = {between(1, 4), between(1, 4), between(1, 4)};
    values_ = {g().input(shape)};
    grow(between(3, 14));
    for (const Expr variable : variables_) {
      if (chance(8)) continue;
      g().assign(variable, chance(3)
                               ? with_rows_replaced(variable)
                               : rearranged(chance(2) ? variables_ : values_, variable.shape()));
    }
    Exprs outputs;
    for (const Expr value : values_) {
      if (value == values_.back() || value.value().readers.empty() || chance(8))
        outputs.push_back(value);
    }
    g().add_outputs(outputs);
  }

 private:
  /// Adds values until there are `wanted`.
  void grow(Int wanted) {
    static constexpr std::array kMoves = {
        &RandomGraph::unary,       &RandomGraph::binary,      &RandomGraph::binary,
        &RandomGraph::jumping,     &RandomGraph::convolution, &RandomGraph::convolution,
        &RandomGraph::convolution, &RandomGraph::pooling,     &RandomGraph::normalization,
        &RandomGraph::product,     &RandomGraph::reduction,   &RandomGraph::view,
        &RandomGraph::view,        &RandomGraph::joining,     &RandomGraph::slicing,
        &RandomGraph::branching,   &RandomGraph::looping,     &RandomGraph::remembering,
        &RandomGraph::rearranging, &RandomGraph::resizing};
    static constexpr std::array kMovements = {&RandomGraph::view,       &RandomGraph::joining,
                                              &RandomGraph::slicing,    &RandomGraph::branching,
                                              &RandomGraph::looping,    &RandomGraph::remembering,
                                              &RandomGraph::rearranging};
    const Origin origin = g().graph().origin();
    for (Int attempts = 0; std::ssize(values_) < wanted && attempts < 200; ++attempts) {
      try {
        const auto move = only_moves_ ? any(kMovements) : any(kMoves);
        const Expr made = (this->*move)(chance(3) ? any(values_) : values_.back());
        if (made.count() > 0 && made.count() <= kMostElements && made.rank() >= 2 &&
            made.rank() <= 5)
          values_.push_back(made);
      } catch (const Failure&) {
        // The op does not fit this tensor.
        g().graph().set_origin(origin);
      }
    }
  }

  TestGraph& g() const { return *g_; }
  Int between(Int low, Int high) const {
    return low + static_cast<Int>(g().generator()() % (high - low + 1));
  }
  bool chance(Int one_in) const { return between(1, one_in) == 1; }
  template <class Items>
  Items::value_type any(const Items& items) const {
    return items[between(0, std::ssize(items) - 1)];
  }
  const char* any(std::initializer_list<const char*> names) const {
    return any(std::vector(names));
  }

  static Expr bounded(Expr x) { return apply(Function::Tanh, {x}); }
  static Expr positive(Expr x) { return apply(Function::Sigmoid, {x}) * 0.6 + 0.2; }
  /// A tensor of the shape of `x` that no plan has rounded.
  Expr exact(Expr x) const { return g().input(x.shape()); }

  /// An earlier value or a new one that broadcasts to `x`.
  Expr partner(Expr x) const {
    Exprs alike = values_;
    std::erase_if(alike, [&](Expr other) { return other.shape() != x.shape(); });
    if (!alike.empty() && chance(2)) return any(alike);
    Shape shape = x.shape();
    for (Int& extent : shape) extent = chance(&extent == &shape.back() ? 4 : 2) ? 1 : extent;
    if (chance(2)) shape.erase(shape.begin(), shape.end() - 1);
    return chance(3) ? g().input(shape) : g().weights(shape, 1);
  }

  Expr unary(Expr x) {
    if (chance(3))
      return g().op(any({"Log", "Log1p", "Sqrt", "Rsqrt", "Inv", "Acos", "Asin", "Atanh", "Lgamma",
                         "Digamma", "Erfinv", "Ndtri"}),
                    {positive(x)});
    if (chance(4))
      return g().op(any({"Exp", "Expm1", "Tan", "Sinh", "Cosh", "Square"}), {bounded(x)});
    return g().op(
        any({"Relu", "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Sigmoid", "Tanh", "Softplus",
             "Softsign", "Abs", "Neg", "Sin", "Cos", "Atan", "Asinh", "Erf", "Erfc", "Snapshot"}),
        {x});
  }

  Expr binary(Expr x) {
    const Expr y = partner(x);
    if (chance(8))
      return g().op(any({"RealDiv", "DivNoNan", "Pow", "Atan2", "Igamma", "Igammac", "Xlogy"}),
                    {positive(x), positive(y)});
    if (chance(8))
      return g().op(any({"SigmoidGrad", "TanhGrad", "SqrtGrad", "RsqrtGrad", "InvGrad",
                         "SoftplusGrad", "SoftsignGrad"}),
                    {positive(x), positive(y)});
    if (chance(8)) return x * g().op("Sigmoid", {x});
    if (chance(3))
      return chance(2) ? x * (y.is_constant() ? y : bounded(y))
                       : g().op("SquaredDifference", {bounded(x), bounded(y)});
    return g().op(any({"AddV2", "AddV2", "Sub", "Maximum", "Minimum"}),
                  chance(2) ? Exprs{x, y} : Exprs{y, x});
  }

  Expr jumping(Expr x) {
    const Expr sharp = exact(x);
    switch (between(0, 5)) {
      case 0:
        return x +
               g().op(any({"Floor", "Ceil", "Round", "Sign", "FakeQuantWithMinMaxArgs"}), {sharp});
      case 1:
        return g().op(any({"ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad"}),
                      {x, sharp});
      case 2:
        return x + cast(cast(g().op(any({"FloorMod", "Mod"}), {sharp, scalar_like(x, 2.5)}),
                             DType::I32),
                        DType::F32);
      case 3: {
        const Exprs quantized = g().ops(
            "QuantizeV2", {sharp, scalar_like(x, -1), scalar_like(x, 2)}, {{"T", DType::I8}});
        return x + g().op("Dequantize", quantized,
                          {{"mode", any({"MIN_COMBINED", "MIN_FIRST", "SCALED"})}});
      }
      default:
        return g().op(
            "SelectV2",
            {g().op(any({"Less", "GreaterEqual", "NotEqual"}), {sharp, exact(x)}), x, partner(x)});
    }
  }

  /// A list with a random value for each spatial dimension of `x`.
  Ints over_space(Expr x, Int most) const {
    require(x.rank() >= 4, "not an image");
    Ints list(x.rank(), 1);
    std::generate(list.begin() + 1, list.end() - 1, [&] { return between(1, most); });
    return list;
  }

  Expr convolution(Expr x) {
    const bool is_flat = x.rank() == 4;
    const bool is_depthwise = is_flat && chance(4);
    const Ints sizes = over_space(x, chance(3) ? 1 : 4);
    Shape filter(sizes.begin() + 1, sizes.end() - 1);
    if (chance(3)) std::ranges::fill(filter, 3);
    const Int groups = !is_depthwise && x.shape().back() % 2 == 0 && chance(4) ? 2 : 1;
    filter.push_back(x.shape().back() / groups);
    const Int terms = tfc::product(filter) / (is_depthwise ? filter.back() : 1);
    const double size = 1 / std::sqrt(static_cast<double>(terms));
    filter.push_back(is_depthwise ? between(1, 5) / 4 + 1 : groups * between(1, 20));
    const Expr weights = chance(6) ? g().input(filter) * size : g().weights(filter, size);
    const Attributes window = {{"strides", over_space(x, chance(2) ? 1 : 3)},
                               {"dilations", over_space(x, chance(5) ? 2 : 1)},
                               {"padding", any({"SAME", "VALID"})}};
    const std::string name = is_depthwise ? "DepthwiseConv2dNative" : is_flat ? "Conv2D" : "Conv3D";
    const Expr y = g().op(name, {x, weights}, window);
    const std::string version = is_flat ? "" : "V2";
    if (chance(6))
      return g().op(name + "BackpropInput" + version, {g().ints(x.shape()), weights, bounded(y)},
                    window);
    if (!chance(8)) return chance(2) ? y : g().op("BiasAdd", {y, g().weights({y.shape().back()})});
    const Expr slopes = bounded(y);
    return (g().op(name + "BackpropFilter" + version, {x, g().ints(filter), slopes}, window) +
            reduce(g().op("BiasAddGrad", {slopes}), Reduction::Mean, {0})) /
           16;
  }

  Expr pooling(Expr x) {
    const std::string dimensions = x.rank() == 5 ? "3D" : "";
    const Attributes window = {{"ksize", over_space(x, 3)},
                               {"strides", over_space(x, 2)},
                               {"padding", any({"SAME", "VALID"})}};
    const Expr pooled = g().op(any({"MaxPool", "AvgPool"}) + dimensions, {x}, window);
    if (chance(6))
      return g().op("AvgPool" + dimensions + "Grad", {g().ints(x.shape()), pooled}, window);
    if (!chance(5)) return pooled;
    const Expr sharp = exact(x);
    const Expr largest = g().op("MaxPool" + dimensions, {sharp}, window);
    return x.rank() == 4 && chance(3) ? g().op("MaxPoolGradGrad", {sharp, largest, x}, window)
                                      : g().op("MaxPool" + dimensions + "Grad",
                                               {sharp, largest, pooled + largest}, window);
  }

  Expr normalization(Expr x) {
    const auto vector = [&] { return g().weights({x.shape().back()}) + 1; };
    const Attributes flags = {{"epsilon", 0.3}, {"is_training", between(0, 1)}};
    const Attributes lrn = {{"depth_radius", between(0, 3)}, {"alpha", 0.2}, {"beta", 0.75}};
    switch (between(0, 5)) {
      case 0: return g().op(any({"Softmax", "LogSoftmax"}), {x});
      case 1:
        return chance(2) ? g().op("LRN", {x}, lrn)
                         : g().op("LRNGrad", {exact(x), x, g().op("LRN", {x}, lrn)}, lrn);
      case 2:
        return g().op("FusedBatchNormGrad", {exact(x), bounded(x), vector(), vector(), vector()},
                      flags);
      case 3: {
        // Layer, instance or group norm.
        Ints axes = chance(2) ? Ints{x.rank() - 1} : iota(x.rank());
        if (axes.size() > 1) axes.erase(axes.begin() + between(1, x.rank() - 1));
        std::erase(axes, 0);
        const Expr centred = x - reduce(x, Reduction::Mean, axes);
        return centred * g().op("Rsqrt", {reduce(centred * centred, Reduction::Mean, axes) + 0.3}) *
               vector();
      }
      default:
        return g().op("FusedBatchNormV3", {x, vector(), vector(), vector(), vector()}, flags);
    }
  }

  Expr product(Expr x) {
    const Int depth = x.shape().back();
    const double size = 1 / std::sqrt(static_cast<double>(depth));
    const auto project = [&](Int width) {
      return g().op("BatchMatMulV2", {x, g().weights({depth, width}, size)}) + g().weights({width});
    };
    const Int width = between(1, 40);
    if (chance(2)) return project(width);
    const Expr scores = g().op("BatchMatMulV2", {project(width), project(width)}, {{"adj_y", 1}}) *
                        (0.5 / static_cast<double>(width));
    return g().op("BatchMatMulV2",
                  {g().op("Softmax", {bounded(scores)}), chance(2) ? x : project(between(1, 9))});
  }

  Expr resizing(Expr x) {
    const Expr source = chance(3) ? cast(cast(exact(x) * 4 + 20, DType::U8), DType::F32) : x;
    const Exprs operands = {source, g().ints({between(1, 12), between(1, 12)})};
    const Attributes sampling = {{any({"align_corners", "half_pixel_centers"}), between(0, 1)}};
    const Expr resized =
        chance(4) ? g().op("ResizeArea", operands)
                  : g().op(any({"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"}),
                           operands, sampling);
    return resized / (source == x ? 1 : 20);
  }

  Expr reduction(Expr x) {
    if (chance(6)) {
      const Exprs operands = {exact(x), g().integer(chance(2) ? -1 : 1)};
      return cast(g().op(any({"ArgMax", "ArgMin"}), operands), DType::F32) / 16;
    }
    const Expr axes =
        g().ints(chance(2) ? Ints{1, between(-2, -1)} : Ints{between(0, x.rank() - 1)});
    const Attributes keeps = {{"keep_dims", between(0, 1)}};
    if (chance(3)) return bounded(g().op(any({"Sum", "Prod"}), {bounded(x), axes}, keeps) / 8);
    return g().op(any({"Mean", "Mean", "Max", "Min"}), {x, axes}, keeps);
  }

  Expr view(Expr x) {
    Ints order = iota(x.rank());
    std::ranges::shuffle(order, g().generator());
    Shape merged = x.shape();
    const Int dim = between(1, x.rank() - 1);
    merged[dim - 1] *= merged[dim];
    merged.erase(merged.begin() + dim);
    switch (between(0, 5)) {
      case 0: return reshape(x, merged);
      case 1: return g().op("ExpandDims", {x, g().integer(dim)});
      case 2:
        return g().op(any({"DepthToSpace", "SpaceToDepth"}), {x},
                      {{"block_size", 2}, {"data_format", any({"NHWC", "NCHW"})}});
      case 3: return transpose(binary(transpose(x, order)), inverse_permutation(order));
      default: return transpose(x, order);
    }
  }

  Expr joining(Expr x) {
    const Int axis = chance(2) ? x.rank() - 1 : between(0, x.rank() - 1);
    Ints cells(2 * x.rank());
    std::generate(cells.begin() + (chance(2) ? 2 : 0), cells.end() - (chance(2) ? 2 : 0),
                  [&] { return between(0, 2); });
    const Expr paddings = reshape(g().ints(cells), {x.rank(), 2});
    const Attributes mirror = {{"mode", any({"REFLECT", "SYMMETRIC"})}};
    Ints multiples(x.rank(), 1);
    multiples[axis] = 2;
    switch (between(0, 7)) {
      case 0: return g().op("Pad", {x, paddings});
      case 1: return g().op(any({"MirrorPad", "MirrorPadGrad"}), {x, paddings}, mirror);
      case 2: return g().op("Tile", {x, g().ints(multiples)});
      case 3:
        return g().op(any({"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"}),
                      {x, g().ints({between(1, 9), between(1, 9)})});
      case 4: return concat({x, unary(x), broadcast_to(partner(x), x.shape())}, axis);
      default: return concat({any(values_), x}, axis);
    }
  }

  Expr slicing(Expr x) {
    const Int axis = chance(2) ? x.rank() - 1 : between(0, x.rank() - 1);
    std::array<Ints, 3> bounds;
    for (const Int extent : x.shape()) {
      bounds[0].push_back(between(-extent, extent - 1));
      bounds[1].push_back(between(-extent, extent));
      bounds[2].push_back(any(Ints{1, 1, 1, 2, -1}));
    }
    const Attributes masks = {
        {"begin_mask", between(0, 31) | between(0, 31)},
        {"end_mask", between(0, 31) | between(0, 31)}};  // NOLINT(misc-redundant-expression)
    const Expr part = g().op(
        "StridedSlice", {x, g().ints(bounds[0]), g().ints(bounds[1]), g().ints(bounds[2])}, masks);
    switch (between(0, 5)) {
      case 0: return g().op("ReverseV2", {x, g().ints({axis})});
      case 1:
        return g().op("GatherV2", {x, g().ints({x.shape()[axis] - 1, 0, 0}), g().integer(axis)});
      case 2:
        return g().op("StridedSliceGrad",
                      {g().ints(x.shape()), g().ints(bounds[0]), g().ints(bounds[1]),
                       g().ints(bounds[2]), part},
                      masks);
      case 3: return part;
      default:
        return any(g().ops("SplitV", {x, g().ints({any(Ints{1, 8, 16}), -1}), g().integer(axis)},
                           {{"num_split", 2}}));
    }
  }

  /// A tensor of `shape` from slices, concats and views of `sources`, which may all share memory.
  Expr rearranged(const Exprs& sources, const Shape& shape, Int depth = 3) const {
    const Int axis = between(0, std::ssize(shape) - 1);
    Ints order = iota(std::ssize(shape));
    std::ranges::shuffle(order, g().generator());
    const auto part = [&](Int extent) {
      Shape smaller = shape;
      smaller[axis] = extent;
      return rearranged(sources, smaller, depth - 1);
    };
    const Int first = between(1, shape[axis]);
    switch (depth > 0 ? between(0, 7) : 7) {
      case 0:
      case 1:
        return first == shape[axis] ? part(first)
                                    : concat({part(first), part(shape[axis] - first)}, axis);
      case 2:
        return transpose(rearranged(sources, permuted(shape, order), depth - 1),
                         inverse_permutation(order));
      case 3: return bounded(part(shape[axis]));
      case 4: return slice_along(part(shape[axis] + 1), axis, between(0, 1), shape[axis]);
      default: return cut_from(any(sources), shape);
    }
  }

  /// A block of `x` if one fits, and else a run of its elements, which are repeated if too few.
  Expr cut_from(Expr x, const Shape& shape) const {
    if (std::ranges::equal(x.shape(), shape, std::greater_equal())) {
      Slice block{.shape = shape};
      for (const auto [whole, part] : std::views::zip(x.shape(), shape)) {
        block.step.push_back(whole >= 2 * part && chance(2) ? 2 : 1);
        block.start.push_back(between(0, whole - 1 - (part - 1) * block.step.back()));
      }
      return slice(x, block);
    }
    const Int count = tfc::product(shape);
    const Expr rows =
        broadcast_to(reshape(x, {x.count()}), {ceil_div(count, x.count()), x.count()});
    return reshape(
        slice_along(reshape(rows, {rows.count()}), 0, between(0, rows.count() - count), count),
        shape);
  }

  Expr with_rows_replaced(Expr x) const {
    const Int width = x.shape().back();
    const Int height = x.count() / width;
    const Expr indices = g().ints({between(0, height - 1), between(0, height - 1)});
    const Exprs operands = {reshape(x, {height, width}), indices, rearranged(values_, {2, width})};
    return reshape(make(Scatter{}, operands), x.shape());
  }

  Expr rearranging(Expr x) { return rearranged(values_, x.shape()); }

  /// The shape of `x`, or of a part of it.
  Shape shape_within(Expr x) const {
    Shape shape = x.shape();
    Int& extent = shape[between(0, x.rank() - 1)];
    if (chance(2)) extent = between(1, extent);
    return shape;
  }

  Expr remembering(Expr x) {
    require(depth_ == 0, "a variable is declared outside branches and loops");
    for (Int count = between(1, 2); count > 0; --count) {
      variables_.push_back(g().variable(shape_within(x)));
      values_.push_back(variables_.back());
    }
    return x + rearranged(variables_, x.shape());
  }

  struct Predicate {
    Expr value;
    /// If it is the same in every run.
    std::optional<bool> outcome;
  };

  Predicate predicate() const {
    const auto flag = [&](Int value) {
      return constant(g().graph(), {DType::Bool, {}}, Ints{value});
    };
    const Expr free = g().input({}, DType::Bool);
    const Int outcome = between(0, 1);
    switch (between(0, 5)) {
      // What --set leaves, and only a rewrite finds to be constant.
      case 0: return {select(flag(0), free, flag(outcome)), outcome == 1};
      case 1: return {both(free, flag(0)), false};
      case 2: return {less(apply(Function::Abs, {g().input({})}), 0), false};
      case 3: return {less(g().input({}), 0), std::nullopt};
      default: return {free, std::nullopt};
    }
  }

  /// Tensors of `shapes`, from a few more ops on `given`, inside a branch or a loop's body.
  Exprs nested(TestGraph& graph, const Exprs& given, const std::vector<Shape>& shapes,
               bool is_never_run) const {
    RandomGraph inner(graph, only_moves_);
    inner.depth_ = depth_ + 1;
    inner.values_ = given;
    inner.grow(std::ssize(given) + between(0, 2));
    Exprs sources = given;
    // Bounded, so that no value grows from one iteration to the next.
    if (inner.values_.size() > given.size()) sources.push_back(bounded(inner.values_.back()));
    Exprs results;
    for (const Shape& shape : shapes)
      results.push_back(inner.rearranged(chance(2) ? sources : Exprs{sources.back()}, shape));
    if (is_never_run && chance(2))
      results[0] = results[0] + cast(graph.integer(1) / graph.integer(0), DType::F32);
    return results;
  }

  /// What the importer makes of Switch and Merge.
  Expr branching(Expr x) {
    require(depth_ < kMostDepth, "too deep");
    Graph& graph = g().graph();
    const Origin outside = graph.origin();
    const auto [condition, outcome] = predicate();
    Exprs sides;
    for (const bool side : {true, false}) {
      graph.set_origin({});
      Expr guard = side ? condition : apply(Function::Not, {condition});
      if (outside.guard != kNone) guard = both({graph, outside.guard}, guard);
      graph.set_origin({.guard = guard.id()});
      sides.push_back(x.rank() == 4 && chance(4)
                          ? g().convolve(x, {3, 1}, x.shape().back())
                          : nested(g(), {any(values_), x}, {x.shape()}, outcome == !side)[0]);
    }
    graph.set_origin(outside);
    return select(condition, sides[0], sides[1]);
  }

  Expr looping(Expr x) {
    require(depth_ < kMostDepth, "too deep");
    const Predicate runs = predicate();
    const Expr times = chance(2) ? cast(runs.value, DType::I32) * 2 : g().integer(between(1, 3));
    Exprs carried = {x};
    std::vector<Shape> shapes = {x.shape()};
    for (Int more = between(0, 2); more > 0; --more)
      carried.push_back(rearranged(values_, shapes.emplace_back(shape_within(x)), 1));
    const Exprs results = g().loop(
        times, carried, {any(values_)}, [&](TestGraph& body, const Exprs& current, Exprs given) {
          given.append_range(current);
          return nested(body, given, shapes, !times.is_constant() && runs.outcome == false);
        });
    values_.append_range(results | std::views::drop(1));
    return chance(2) ? results[0] : concat({results[0], x}, 0);
  }

  TestGraph* g_;
  bool only_moves_;
  Exprs values_;
  Exprs variables_;
  /// The branches and loops around what is being built.
  Int depth_ = 0;
};

}  // namespace

void build_random_graph(TestGraph& g) { RandomGraph(g, false).build(); }

void build_random_movements(TestGraph& g) { RandomGraph(g, true).build(); }

}  // namespace tfc::test
