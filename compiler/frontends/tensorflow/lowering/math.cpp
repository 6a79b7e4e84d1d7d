// Elementwise arithmetic, comparisons and activations.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using enum Function;

Lowering as(Function function) {
  return [function](NodeContext& node) -> Exprs { return {compute(function, node.inputs())}; };
}

/// With incompatible_shape_error=False, tensors whose shapes do not broadcast are unequal.
Exprs lower_equality(NodeContext& node, Function function) {
  const auto clash = [](const auto& extents) {
    const auto [first, second] = extents;
    return !may_equal(first, second) && !may_equal(first, 1) && !may_equal(second, 1);
  };
  const auto extents = std::views::zip(std::views::reverse(node.input(0).shape()),
                                       std::views::reverse(node.input(1).shape()));
  if (!node.flag("incompatible_shape_error", true) && std::ranges::any_of(extents, clash))
    return {size_scalar(node.graph(), function == Equal ? 0 : 1, DType::Bool)};
  return {compute(function, node.inputs())};
}

Lowering of_two(Expr (*formula)(Expr, Expr)) {
  return [formula](NodeContext& node) -> Exprs { return {formula(node.input(0), node.input(1))}; };
}

Expr truncate_div(Expr x, Expr y) {
  const Expr quotient = x / y;
  if (!is_float(x.dtype())) return quotient;
  return select(less(quotient, 0), apply(Ceil, {quotient}), apply(Floor, {quotient}));
}

Expr zero_where_zero(Expr probe, Expr otherwise) {
  return select(compute(Equal, {probe, scalar_like(probe, 0)}), 0, otherwise);
}

/// The count is clamped to the width of the dtype.
Lowering shift(Function function) {
  return [function](NodeContext& node) -> Exprs {
    const Expr x = node.input(0);
    return {binary(function, x, clamped(node.input(1), 0, 8 * size_of(x.dtype()) - 1))};
  };
}

Exprs lower_invert(NodeContext& node) {
  const Expr x = node.input(0);
  return {binary(BitXor, x, constant(node.graph(), {x.dtype(), {}}, Ints{-1}))};
}

Exprs lower_population_count(NodeContext& node) {
  const Expr x = node.input(0);
  require(is_integer(x.dtype()), "its input must hold integers");
  // The core op counts in 64 bits, which repeat the sign of a narrower integer.
  const Expr wide = cast(x, DType::I64);
  const Int bits = 8 * size_of(x.dtype());
  return {cast(apply(Ones, {binary(LeftShift, wide, 64 - bits)}), DType::U8)};
}

Expr cross_product(Expr a, Expr b) {
  const std::string misfit = "its inputs must hold vectors of 3 elements";
  a = conformed(a, joined(dims_of(a, 0, -1), {3}), misfit);
  b = conformed(b, a.shape(), misfit);
  const auto part = [&](Int i, Int j) {
    return channel(a, i) * channel(b, j) - channel(a, j) * channel(b, i);
  };
  return concat({part(1, 2), part(2, 0), part(0, 1)}, a.rank() - 1);
}

Exprs lower_leaky_relu(NodeContext& node) {
  return {apply({.function = LeakyRelu, .alpha = node.real("alpha", 0.2F)}, {node.input(0)})};
}

Exprs lower_cast(NodeContext& node) {
  const Expr x = node.input(0);
  const DType to = node.dtype("DstT");
  const bool narrows =
      is_float(x.dtype()) && is_float(to) && x.dtype() != to && size_of(to) <= size_of(x.dtype());
  require(!node.flag("Truncate") || !narrows, "Truncate is not supported; cast with rounding");
  return {convert(x, to)};
}

Exprs lower_add_n(NodeContext& node) {
  const Exprs terms = of_one_shape(node.inputs(), "its inputs differ in shape");
  Expr sum = terms[0];
  for (const Expr term : std::span(terms).subspan(1)) sum = compute(Add, {sum, term});
  return {sum};
}

Exprs lower_bias_add(NodeContext& node) {
  const DataFormat format(node, node.input(0).rank());
  const Expr x = format.in(node.input(0));
  return {format.out(x + per_channel(node.input(1), x))};
}

Exprs lower_select(NodeContext& node, Version version) {
  Expr condition = node.input(0);
  const Expr x = node.input(1);
  if (version == kV1 && condition.rank() == 1 && x.rank() > 1) {
    // In the first version, a vector chooses among the first dimension's slices.
    Dims shape(x.rank(), 1);
    shape[0] = condition.count();
    condition = reshape(condition, shape);
  }
  return {select(condition, x, node.input(2))};
}

Exprs lower_approximate_equal(NodeContext& node) {
  return {less(apply(Abs, {node.input(0) - node.input(1)}), node.real("tolerance", 1e-5F))};
}

Exprs lower_clip(NodeContext& node) {
  return {maximum(minimum(node.input(0), node.input(2)), node.input(1))};
}

}  // namespace

OpFamily math_ops() {
  std::vector<OpRow> rows = {
      {{"Abs"}, as(Abs)},
      {{"Acos"}, as(Acos)},
      {{"Acosh"}, as(Acosh)},
      {{"Asin"}, as(Asin)},
      {{"Asinh"}, as(Asinh)},
      {{"Atan"}, as(Atan)},
      {{"Atanh"}, as(Atanh)},
      {{"Ceil"}, as(Ceil)},
      {{"Cos"}, as(Cos)},
      {{"Cosh"}, as(Cosh)},
      {{"Digamma"}, as(Digamma)},
      {{"Erf"}, as(Erf)},
      {{"Erfc"}, as(Erfc)},
      {{"Erfinv"}, as(Erfinv)},
      {{"Exp"}, as(Exp)},
      {{"Expm1"}, as(Expm1)},
      {{"Floor"}, as(Floor), {.roles = kMonotonic}},
      {{"IsFinite"}, as(IsFinite), {.result_dtypes = "DT_BOOL"}},
      {{"IsInf"}, as(IsInf), {.result_dtypes = "DT_BOOL"}},
      {{"IsNan"}, as(IsNan), {.result_dtypes = "DT_BOOL"}},
      {{"Lgamma"}, as(Lgamma)},
      {{"Log"}, as(Log)},
      {{"Log1p"}, as(Log1p)},
      {{"Ndtri"}, as(Ndtri)},
      {{"Neg"}, as(Neg)},
      {{"Reciprocal", "Inv"}, as(Reciprocal)},
      {{"Round", "Rint"}, as(Round)},
      {{"Rsqrt"}, as(Rsqrt)},
      {{"Sign"}, as(Sign)},
      {{"Sin"}, as(Sin)},
      {{"Sinh"}, as(Sinh)},
      {{"Sqrt"}, as(Sqrt)},
      {{"Square"}, as(Square)},
      {{"Tan"}, as(Tan)},
      {{"Tanh"}, as(Tanh)},
      {{"Relu"}, as(Relu)},
      {{"Relu6"}, as(Relu6)},
      {{"LeakyRelu"}, lower_leaky_relu},
      {{"Elu"}, as(Elu)},
      {{"Selu"}, as(Selu)},
      {{"Sigmoid"}, as(Sigmoid)},
      {{"Softplus"}, as(Softplus)},
      {{"Softsign"}, as(Softsign)},
      {{"Add", "AddV2"}, as(Add), {.roles = kMonotonic | kSums}},
      {{"Sub"}, as(Sub), {.roles = kMonotonic}},
      {{"Mul"}, as(Mul), {.roles = kMonotonic}},
      {{"Div", "RealDiv"}, as(Div)},
      {{"TruncateDiv"}, of_two(truncate_div)},
      {{"FloorDiv"}, as(FloorDiv)},
      {{"Mod", "TruncateMod"}, as(Mod)},
      {{"FloorMod"}, as(FloorMod)},
      {{"Pow"}, as(Pow)},
      {{"Maximum"}, as(Maximum)},
      {{"Minimum"}, as(Minimum)},
      {{"SquaredDifference"}, as(SquaredDifference)},
      {{"Atan2"}, as(Atan2)},
      {{"NextAfter"}, as(NextAfter)},
      {{"Igamma"}, as(Igamma)},
      {{"Igammac"}, as(Igammac)},
      {{"Polygamma"}, as(Polygamma)},
      {{"Zeta"}, as(Zeta)},
      {{"Betainc"}, as(Betainc)},
      {{"DivNoNan"},
       of_two([](Expr x, Expr y) { return zero_where_zero(y, compute(Div, {x, y})); })},
      {{"MulNoNan"},
       of_two([](Expr x, Expr y) { return zero_where_zero(y, compute(Mul, {x, y})); })},
      {{"Xdivy"}, of_two([](Expr x, Expr y) { return zero_where_zero(x, compute(Div, {x, y})); })},
      {{"Xlogy"}, of_two([](Expr x, Expr y) { return zero_where_zero(x, x * apply(Log, {y})); })},
      {{"Xlog1py"},
       of_two([](Expr x, Expr y) { return zero_where_zero(x, x * apply(Log1p, {y})); })},
      {{"Equal"}, with(lower_equality, Equal), {.result_dtypes = "DT_BOOL"}},
      {{"NotEqual"}, with(lower_equality, NotEqual), {.result_dtypes = "DT_BOOL"}},
      {{"Less"}, as(Less), {.result_dtypes = "DT_BOOL", .roles = kMonotonic}},
      {{"LessEqual"}, as(LessEqual), {.result_dtypes = "DT_BOOL", .roles = kMonotonic}},
      {{"Greater"},
       of_two([](Expr x, Expr y) { return less(y, x); }),
       {.result_dtypes = "DT_BOOL", .roles = kMonotonic}},
      {{"GreaterEqual"},
       of_two([](Expr x, Expr y) { return less_equal(y, x); }),
       {.result_dtypes = "DT_BOOL", .roles = kMonotonic}},
      {{"ApproximateEqual"}, lower_approximate_equal, {.result_dtypes = "DT_BOOL"}},
      {{"LogicalAnd"}, as(And), {.result_dtypes = "DT_BOOL"}},
      {{"LogicalOr"}, as(Or), {.result_dtypes = "DT_BOOL"}},
      {{"LogicalNot"}, as(Not), {.result_dtypes = "DT_BOOL"}},
      {{"BitwiseAnd"}, as(BitAnd)},
      {{"BitwiseOr"}, as(BitOr)},
      {{"BitwiseXor"}, as(BitXor)},
      {{"Invert"}, lower_invert},
      {{"LeftShift"}, shift(LeftShift)},
      {{"RightShift"}, shift(RightShift)},
      {{"PopulationCount"}, lower_population_count, {.result_dtypes = "-"}},
      {{"Cross"}, of_two(cross_product)},
      {{"Cast"},
       lower_cast,
       {.ignored = "SrcT",
        .input_dtypes = "SrcT",
        .roles = kMonotonic | kConverts,
        .note = "without `Truncate`"}},
      {{"AddN"}, lower_add_n, {.ignored = "N", .roles = kSums}},
      {{"BiasAdd", "BiasAddV1"}, lower_bias_add},
      {{"Select"}, with(lower_select, kV1), {.input_dtypes = "- T ..."}},
      {{"SelectV2"}, with(lower_select, kV2), {.input_dtypes = "- T ..."}},
      {{"ClipByValue"}, lower_clip},
  };
  return {.title = "Elementwise",
          .rows = all_following_sizes(std::move(rows)),
          .input_dtypes = "T ...",
          .result_dtypes = "T"};
}

}  // namespace tfc::tf
