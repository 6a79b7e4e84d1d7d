// The ops of StableHLO that LiteRT runs, and that converters leave in a file.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// How the subgraph that `option` names combines its two arguments.
Update combiner_of(const OperatorContext& op, std::string_view option) {
  static const std::map<std::string, Update> kUpdates = {
      {"ADD", Update::Add},         {"STABLEHLO_ADD", Update::Add},
      {"MUL", Update::Multiply},    {"STABLEHLO_MULTIPLY", Update::Multiply},
      {"MAXIMUM", Update::Max},     {"STABLEHLO_MAXIMUM", Update::Max},
      {"MINIMUM", Update::Min},     {"STABLEHLO_MINIMUM", Update::Min},
      {"LOGICAL_OR", Update::Max},  {"STABLEHLO_OR", Update::Max},
      {"LOGICAL_AND", Update::Min}, {"STABLEHLO_AND", Update::Min}};
  const Int number = op.integer(option);
  require(number >= 0 && number < std::ssize(op.file().subgraphs), "it has no subgraph {}", number);
  const std::vector<Operator>& body = op.file().subgraphs[number].operators;
  if (body.empty()) return Update::Replace;
  const auto found = kUpdates.find(name_of_op(body[0]));
  require(body.size() == 1 && found != kUpdates.end(),
          "it must combine values by one sum, product, maximum or minimum");
  return found->second;
}

Exprs lower_and(OperatorContext& op) {
  return op.call(op.output_dtype() == DType::Bool ? "LogicalAnd" : "BitwiseAnd", op.inputs());
}

/// A negative margin cuts cells off.
Expr padded_or_cut(Expr x, Expr fill, const Ints& before, const Ints& after, const Ints& interior) {
  constexpr Interval kMargins{.begin = -(Int{1} << 31), .end = Int{1} << 31};
  for (const Ints& list : {before, after, interior}) {
    require(std::ssize(list) == x.rank() &&
                std::ranges::all_of(list, [&](Int cells) { return kMargins.contains(cells); }),
            "its padding does not fit its input");
  }
  Pad margins{.interior = interior};
  for (const Int dim : iota(x.rank())) {
    margins.before.push_back(std::max<Int>(before[dim], 0));
    margins.after.push_back(std::max<Int>(after[dim], 0));
  }
  x = pad(x, margins, reshape(fill, {}));
  for (const Int dim : iota(x.rank())) {
    const Int first = std::max<Int>(-before[dim], 0);
    x = slice_along(x, dim, first, x.shape()[dim] - first - std::max<Int>(-after[dim], 0));
  }
  return x;
}

Exprs lower_general_pad(OperatorContext& op) {
  return {padded_or_cut(op.input(0), op.input(1), op.integers("before"), op.integers("after"),
                        op.integers("interior"))};
}

/// Reduces windows one dimension after another, and then takes in `first`.
Expr reduce_windows(Expr x, Expr first, Update update, const Ints& sizes, const Ints& strides,
                    const Ints& dilations) {
  constexpr Interval kSteps{.begin = 1, .end = Int{1} << 31};
  static const std::map<Update, std::pair<Reduction, Function>> kReductions = {
      {Update::Add, {Reduction::Sum, Function::Add}},
      {Update::Multiply, {Reduction::Product, Function::Mul}},
      {Update::Max, {Reduction::Max, Function::Maximum}},
      {Update::Min, {Reduction::Min, Function::Minimum}}};
  require(kReductions.contains(update), "it must combine the values of a window");
  for (const Ints& list : {sizes, strides, dilations}) {
    require(std::ssize(list) == x.rank() &&
                std::ranges::all_of(list, [&](Int step) { return kSteps.contains(step); }),
            "its window does not fit its input");
  }
  const auto [reduction, function] = kReductions.at(update);
  for (const Int dim : iota(x.rank())) {
    if (sizes[dim] == 1 && strides[dim] == 1) continue;
    const Dim slack = x.shape()[dim] - (sizes[dim] - 1) * dilations[dim] - 1;
    const Dim count = greatest_of(slack + strides[dim], 0) / strides[dim];
    const Expr taps = counting(x.graph(), count, 1) * strides[dim] +
                      counting(x.graph(), sizes[dim]) * dilations[dim];
    x = without_dims(reduce(gather(x, taps, dim), reduction, {dim + 1}), {dim + 1});
  }
  const Function on_bools = update == Update::Max ? Function::Or : Function::And;
  return binary(x.dtype() == DType::Bool ? on_bools : function, x, reshape(first, {}));
}

Exprs lower_general_reduce_window(OperatorContext& op) {
  const Int rank = op.input(0).rank();
  const auto or_ones = [&](std::string_view option) {
    return op.integers(option).empty() ? Ints(rank, 1) : op.integers(option);
  };
  const Ints margins = op.integers("padding").empty() ? Ints(2 * rank) : op.integers("padding");
  Ints gaps = or_ones("base_dilations");
  for (Int& cells : gaps) --cells;
  const Expr padded = padded_or_cut(
      op.input(0), op.input(1), Ints(std::from_range, margins | std::views::stride(2)),
      Ints(std::from_range, margins | std::views::drop(1) | std::views::stride(2)), gaps);
  return {reduce_windows(padded, op.input(1), combiner_of(op, "body"), op.integers("sizes"),
                         or_ones("strides"), or_ones("dilations"))};
}

Exprs lower_reduce_window(OperatorContext& op) {
  // By the option's number. The last two are for bools.
  constexpr std::array kUpdates = {Update::Replace, Update::Add, Update::Multiply, Update::Min,
                                   Update::Max,     Update::Min, Update::Max};
  const Int number = op.integer("function");
  require(number >= 0 && number < std::ssize(kUpdates), "function {} is not supported", number);
  return {reduce_windows(op.input(0), op.input(1), kUpdates[number], op.known_ints(2),
                         op.known_ints(3), op.known_ints(4))};
}

/// The windows that a gather reads or a scatter writes. In the tensor that holds them all, some
/// dimensions run within a window, and the others are those of the indices.
class IndexedWindows {
 public:
  IndexedWindows(OperatorContext& op, Int operand_rank)
      : window_dims_(op.integers("window_dims")), indexed_dims_(op.integers("indexed_dims")) {
    starts_ = cast(op.input(1), DType::I64);
    const Int vector_dim = dimension_of(op.integer("index_vector_dim"), starts_.rank() + 1);
    if (vector_dim == starts_.rank()) starts_ = reshape(starts_, joined(starts_.shape(), {1}));
    Ints order = iota(starts_.rank());
    std::rotate(order.begin() + vector_dim, order.begin() + vector_dim + 1, order.end());
    starts_ = transpose(starts_, order);

    spanned_dims_ = iota(operand_rank);
    for (const Int dim : op.integers("collapsed_dims")) std::erase(spanned_dims_, dim);
    rank_ = starts_.rank() - 1 + std::ssize(window_dims_);
    require(spanned_dims_.size() == window_dims_.size() &&
                std::ranges::includes(iota(rank_), window_dims_) &&
                std::ranges::is_sorted(window_dims_) &&
                starts_.shape().back().is(std::ssize(indexed_dims_)),
            "its dimension numbers do not fit its inputs");
  }

  /// The dimension of the windows' tensor that runs along the operand's `dim`, if any does.
  std::optional<Int> window_dim_for(Int dim) const {
    const auto found = std::ranges::find(spanned_dims_, dim);
    if (found == spanned_dims_.end()) return std::nullopt;
    return window_dims_[found - spanned_dims_.begin()];
  }

  /// Where each window starts along the operand's `dim`.
  Expr start(Int dim) const {
    Dims shape = dims_of(starts_, 0, -1);
    for (const Int place : window_dims_) shape.insert(shape.begin() + place, 1);
    const auto found = std::ranges::find(indexed_dims_, dim);
    return found == indexed_dims_.end()
               ? filled(starts_, shape, 0)
               : reshape(channel(starts_, found - indexed_dims_.begin()), shape);
  }

  /// Each cell's distance from that start, in windows of this extent.
  Expr offset(Int dim, Dim extent) const {
    const std::optional<Int> place = window_dim_for(dim);
    return place ? counting(starts_.graph(), extent, rank_ - 1 - *place) : scalar_like(starts_, 0);
  }

 private:
  Ints window_dims_;
  Ints indexed_dims_;
  /// The operand's dimensions that have one in a window.
  Ints spanned_dims_;
  Int rank_ = 0;
  /// With each window's indices along the last dimension.
  Expr starts_;
};

/// A window that would stick out is moved inside.
Exprs lower_general_gather(OperatorContext& op) {
  const Expr x = op.input(0);
  const Ints& sizes = op.integers("slice_sizes");
  require(std::ssize(sizes) == x.rank() && x.rank() > 0, "it needs a size for each dimension");
  check_type({x.dtype(), sizes});
  const IndexedWindows windows(op, x.rank());
  Expr positions = size_scalar(op.graph(), 0);
  for (const Int dim : iota(x.rank())) {
    const Dim extent = x.shape()[dim];
    positions = positions * extent + (clamped(windows.start(dim), 0, extent - sizes[dim]) +
                                      windows.offset(dim, sizes[dim]));
  }
  return {gather(flattened(x), positions)};
}

/// Cells that lie outside are dropped.
Exprs lower_general_scatter(OperatorContext& op) {
  const Expr x = op.input(0);
  const Expr updates = op.input(2);
  const IndexedWindows windows(op, x.rank());
  Expr positions = size_scalar(op.graph(), 0);
  Expr is_inside = size_scalar(op.graph(), 1, DType::Bool);
  for (const Int dim : iota(x.rank())) {
    const std::optional<Int> place = windows.window_dim_for(dim);
    const Dim size = place ? updates.shape()[dimension_of(*place, updates.rank())] : 1;
    const Expr cells = windows.start(dim) + windows.offset(dim, size);
    positions = positions * x.shape()[dim] + cells;
    is_inside = both(is_inside, is_within(cells, 0, x.shape()[dim] - 1));
  }
  positions = broadcast_to(select(is_inside, positions, -1), updates.shape());
  return {scatter(x, x.rank(), positions, updates,
                  {.update = combiner_of(op, "body"), .skips_negative = true})};
}

}  // namespace

OpFamily stablehlo_ops() {
  using enum Option::Kind;
  using enum Reading;
  // That indices are sorted or unique.
  constexpr Option kPromise;
  std::vector<OpRow> rows = {
      {"STABLEHLO_ADD", same_as("AddV2")},
      {"STABLEHLO_MULTIPLY", same_as("Mul")},
      {"STABLEHLO_MAXIMUM", same_as("Maximum")},
      {"STABLEHLO_MINIMUM", same_as("Minimum")},
      {"STABLEHLO_AND", lower_and, {}, kIntegers},
      {"STABLEHLO_SHIFT_LEFT", same_as("LeftShift"), {}, kIntegers},
      {"STABLEHLO_PAD",
       lower_general_pad,
       {{kLongs, "before"}, {kLongs, "after"}, {kLongs, "interior"}},
       kCodes},
      {"STABLEHLO_REDUCE_WINDOW",
       lower_general_reduce_window,
       {{kLongs, "sizes"},
        {kLongs, "strides"},
        {kLongs, "base_dilations"},
        {kLongs, "dilations"},
        {kLongs, "padding"},
        {kInt, "body"}}},
      {"REDUCE_WINDOW", lower_reduce_window, {{kInt, "function"}}},
      {"STABLEHLO_GATHER",
       lower_general_gather,
       {{kLongs, "window_dims"},
        {kLongs, "collapsed_dims"},
        {kLongs, "indexed_dims"},
        {kLong, "index_vector_dim"},
        {kLongs, "slice_sizes"},
        kPromise},
       kCodes},
      {"STABLEHLO_SCATTER",
       lower_general_scatter,
       {kPromise,
        {kLongs, "window_dims"},
        {kLongs, "collapsed_dims"},
        {kLongs, "indexed_dims"},
        {kLong, "index_vector_dim"},
        kPromise,
        {kInt, "body"}},
       kIntegers},
  };
  return {.title = "StableHLO", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
