// Reductions, running totals, sorting and products of matrices.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/einsum.hpp"
#include "compiler/build/layers/reductions.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/operations/operands.hpp"

namespace tfc::keras {
namespace {

/// It keeps the dimensions that it reduces.
using Reducing = std::function<Expr(Expr, const Ints&)>;

LayerRow reducing_row(std::string_view names, const Reducing& formula) {
  return {.names = names, .lower = [formula](LayerCall& call) -> Exprs {
            Expr x = first_operand(call);
            x = cast(x, call.dtype("dtype").value_or(x.dtype()));
            require(!call.has("initial"), "an initial value is not supported");
            const Ints axes = call.axes("axis", x.rank());
            const Expr y = formula(x, axes);
            return {call.flag("keepdims keep_dims") ? y : without_dims(y, axes)};
          }};
}

Reducing plainly(Reduction reduction) {
  return [reduction](Expr x, const Ints& axes) { return reduce(x, reduction, axes); };
}

/// Keras 3 sums bools and narrow integers in 32 bits.
Expr widened_for_sums(Expr x) {
  if (is_float(x.dtype()) || size_of(x.dtype()) >= 4) return x;
  return cast(x, is_unsigned_integer(x.dtype()) ? DType::U32 : DType::I32);
}

Reducing widely(Reduction reduction) {
  return [reduction](Expr x, const Ints& axes) {
    return reduce(widened_for_sums(x), reduction, axes);
  };
}

Reducing logically(Reduction reduction) {
  return [reduction](Expr x, const Ints& axes) {
    return reduce(cast(x, DType::Bool), reduction, axes);
  };
}

Expr mean_of(Expr x, const Ints& axes) { return reduce(as_floats(x), Reduction::Mean, axes); }

Expr variance_of(Expr x, const Ints& axes) {
  return mean_of(apply(Function::Square, {as_floats(x) - mean_of(x, axes)}), axes);
}

Expr log_of_sum_of_powers(Expr x, const Ints& axes) {
  const Expr greatest = reduce(x, Reduction::Max, axes);
  const Expr shift = select(apply(Function::IsFinite, {greatest}), greatest, 0);
  return apply(Function::Log, {reduce(apply(Function::Exp, {x - shift}), Reduction::Sum, axes)}) +
         shift;
}

Expr vector_norm(Expr x, const Ints& axes, double order) {
  const Expr size = apply(Function::Abs, {as_floats(x)});
  require(order > 0, "its order must be positive");
  if (order == 2) return euclidean_norm(size, axes);
  if (order == 1 || order == kInfinity)
    return reduce(size, order == 1 ? Reduction::Sum : Reduction::Max, axes);
  return binary(Function::Pow, reduce(binary(Function::Pow, size, order), Reduction::Sum, axes),
                1 / order);
}

Exprs lower_norm(LayerCall& call) {
  const Expr x = first_operand(call);
  const Ints axes = call.axes("axis", x.rank());
  const Json& order = call.value("ord");
  const bool is_euclidean = order.is_null() || order == "euclidean" || order == "fro";
  const bool is_of_vectors =
      axes.size() == 1 || (!call.has("axis") && !call.release().is_keras_3());
  require(is_euclidean || is_of_vectors, "of the norms of matrices, only Frobenius's is supported");
  const Expr y = vector_norm(x, axes, is_euclidean ? 2 : call.real("ord"));
  return {call.flag("keepdims keep_dims") ? y : without_dims(y, axes)};
}

Exprs lower_normalize(LayerCall& call) {
  const Expr x = as_floats(first_operand(call));
  const Ints axes = call.axes("axis", x.rank());
  const double least = call.real("epsilon", 1e-7);
  const double order = call.real("order", 2);
  return {order == 2 ? over_length(x, axes, least * least)
                     : x / maximum(vector_norm(x, axes, order), least)};
}

Exprs lower_l2_normalize(LayerCall& call) {
  const Expr x = first_operand(call);
  return {over_length(x, call.axes("axis dim", x.rank()), call.real("epsilon", 1e-12))};
}

Exprs lower_moments(LayerCall& call) {
  const Expr x = first_operand(call);
  const Ints axes = call.axes("axes", x.rank());
  const Ints dropped = call.flag("keepdims keep_dims") ? Ints() : axes;
  return {without_dims(mean_of(x, axes), dropped), without_dims(variance_of(x, axes), dropped)};
}

LayerLowering place_of(Reduction extreme) {
  return [extreme](LayerCall& call) -> Exprs {
    if (!call.release().is_keras_3()) {
      const Expr x = first_operand(call);
      return {arg_extreme(x, dimension_of(call.integer("axis dimension", 0), x.rank()), extreme,
                          call.dtype("output_type").value_or(DType::I64))};
    }
    const AlongAxis along(call);
    const Expr y = arg_extreme(along.x, along.axis, extreme, DType::I32);
    if (!call.flag("keepdims")) return {y};
    return {call.has("axis") ? with_axis(y, along.axis) : with_rank(y, first_operand(call).rank())};
  };
}

LayerLowering running(std::string_view op) {
  return [op](LayerCall& call) -> Exprs {
    const bool is_numpy = call.release().is_keras_3();
    Expr x = is_numpy ? AlongAxis(call).x : first_operand(call);
    x = cast(x, call.dtype("dtype").value_or(x.dtype() == DType::Bool ? DType::I32 : x.dtype()));
    return call.ops(op, {x, integer_operand(call, "axis", 0)},
                    {{"exclusive", tf::of_flag(call.flag("exclusive"))},
                     {"reverse", tf::of_flag(call.flag("reverse"))}});
  };
}

Exprs lower_top_k(LayerCall& call) {
  return call.ops("TopKV2", {first_operand(call), integer_operand(call, "k", 1)},
                  {{"index_type", tf::of_dtype(call.dtype("index_type").value_or(DType::I32))}});
}

LayerLowering sorting(bool gives_places) {
  return [gives_places](LayerCall& call) -> Exprs {
    const Expr x = first_operand(call);
    const Int axis = call.release().is_keras_3() ? call.integer("axis") : call.integer("axis", -1);
    const Expr rows = swapped(x, axis, -1);
    const bool ascends = call.choice("direction", {"ascending", "descending"}) == "ascending";
    const Expr keys = !ascends              ? rows
                      : is_float(x.dtype()) ? -rows
                                            : binary(Function::BitXor, cast(rows, DType::I64), -1);
    const Expr places = make(Sort{.count = rows.shape().back()}, {keys});
    return {swapped(gives_places ? cast(places, DType::I32) : gather_last(rows, places), axis, -1)};
  };
}

/// A vector counts as a row on the left, and as a column on the right.
Exprs lower_matmul_operation(LayerCall& call) {
  const Exprs pair = operand_pair(call);
  const auto as_matrix = [&](Expr x, std::string_view transposes, std::string_view adjoins,
                             Int axis) {
    if (x.rank() == 1) return with_axis(x, axis);
    if (call.flag(adjoins)) return swapped(conjugate(x), -1, -2);
    return call.flag(transposes) ? swapped(x, -1, -2) : x;
  };
  Expr y = call.op("BatchMatMulV2", {as_matrix(pair[0], "transpose_a", "adjoint_a", 0),
                                     as_matrix(pair[1], "transpose_b", "adjoint_b", 1)});
  call.expect_off("output_type");
  Ints added;
  if (pair[0].rank() == 1) added.push_back(y.rank() - 2);
  if (pair[1].rank() == 1) added.push_back(y.rank() - 1);
  return {without_dims(y, added)};
}

Exprs lower_dot_operation(LayerCall& call) {
  const Exprs pair = operand_pair(call);
  if (pair[0].rank() == 0 || pair[1].rank() == 0) return {pair[0] * pair[1]};
  return {tensor_product(pair[0], pair[1], {pair[0].rank() - 1},
                         {std::max<Int>(pair[1].rank() - 2, 0)})};
}

Exprs lower_tensordot(LayerCall& call) {
  const Exprs pair = operand_pair(call);
  Ints axes = call.integers("axes");
  if (!call.value("axes").is_array()) {
    const Int count = call.integer("axes");
    require(count >= 0 && count <= pair[0].rank(), "its axes do not fit its operands");
    axes.clear();
    for (const Int place : iota(2 * count)) axes.push_back(place - count);
  }
  const auto middle = axes.begin() + std::ssize(axes) / 2;
  Ints left(axes.begin(), middle);
  Ints right(middle, axes.end());
  for (Int& axis : left) axis = dimension_of(axis, pair[0].rank());
  for (Int& axis : right) axis = dimension_of(axis, pair[1].rank());
  return {tensor_product(pair[0], pair[1], left, right)};
}

Exprs lower_outer(LayerCall& call) {
  const Exprs pair = operand_pair(call);
  return {with_axis(flattened(pair[0]), 1) * flattened(pair[1])};
}

Exprs lower_einsum_operation(LayerCall& call) {
  const Exprs operands = call.has("#1") ? operand_pair(call) : Exprs{first_operand(call)};
  const std::string equation = call.string("subscripts");
  require(std::ranges::count(equation, ',') + 1 == std::ssize(operands),
          "it must have one or two operands");
  return {einsum(equation, [&](Int index) { return operands.at(index); })};
}

}  // namespace

LayerFamily reducing_operations() {
  using enum Reduction;
  std::vector<LayerRow> rows = {
      reducing_row("ops.Sum", widely(Sum)),
      reducing_row("tf.reduce_sum", plainly(Sum)),
      reducing_row("ops.Prod", widely(Product)),
      reducing_row("tf.reduce_prod", plainly(Product)),
      reducing_row("ops.Mean", mean_of),
      reducing_row("tf.reduce_mean", plainly(Mean)),
      reducing_row("ops.Any tf.reduce_any", logically(Max)),
      reducing_row("ops.All tf.reduce_all", logically(Min)),
      reducing_row("ops.Var tf.reduce_variance", variance_of),
      reducing_row(
          "ops.Std tf.reduce_std",
          [](Expr x, const Ints& axes) { return apply(Function::Sqrt, {variance_of(x, axes)}); }),
      reducing_row("ops.Logsumexp tf.reduce_logsumexp", log_of_sum_of_powers),
      reducing_row(
          "ops.CountNonzero",
          [](Expr x, const Ints& axes) { return widely(Sum)(cast(x, DType::Bool), axes); }),
      reducing_row("ops.Max ops.Amax tf.reduce_max", plainly(Max)),
      reducing_row("ops.Min ops.Amin tf.reduce_min", plainly(Min)),
      {.names = "ops.Norm tf.norm", .lower = lower_norm},
      {.names = "ops.Normalize", .lower = lower_normalize},
      {.names = "tf.l2_normalize tf.linalg.l2_normalize", .lower = lower_l2_normalize},
      {.names = "ops.Moments tf.nn.moments",
       .lower = lower_moments,
       .ignored = "synchronized shift"},
      {.names = "ops.Argmax tf.argmax", .lower = place_of(Max)},
      {.names = "ops.Argmin tf.argmin", .lower = place_of(Min)},
      {.names = "ops.Cumsum tf.cumsum", .lower = running("Cumsum")},
      {.names = "ops.Cumprod tf.cumprod", .lower = running("Cumprod")},
      {.names = "ops.TopK tf.top_k tf.nn.top_k",
       .lower = lower_top_k,
       .ignored = "sorted is_stable"},
      {.names = "ops.Sort tf.sort", .lower = sorting(/*gives_places=*/false)},
      {.names = "ops.Argsort tf.argsort",
       .lower = sorting(/*gives_places=*/true),
       .ignored = "stable"},
      {.names = "ops.Matmul tf.linalg.matmul",
       .lower = lower_matmul_operation,
       .ignored = "a_is_sparse b_is_sparse grad_a grad_b transpose_a transpose_b"},
      {.names = "ops.Dot", .lower = lower_dot_operation},
      {.names = "ops.Tensordot tf.tensordot", .lower = lower_tensordot},
      {.names = "ops.Outer", .lower = lower_outer},
      {.names = "ops.Einsum", .lower = lower_einsum_operation},
  };
  return {.title = "Reductions and products", .rows = std::move(rows)};
}

}  // namespace tfc::keras
