// Reductions over axes, and the positions of extremes.

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/reductions.hpp"
#include "compiler/build/ragged/padded_sums.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Lowering over_axes(const std::function<Expr(Expr, const Ints&)>& formula) {
  return [formula](NodeContext& node) -> Exprs {
    const Expr x = node.input(0);
    Ints axes = node.known_ints(1);
    for (Int& axis : axes) axis = dimension_of(axis, x.rank());
    const Expr result = formula(x, axes);
    return {node.flag("keep_dims") ? result : without_dims(result, axes)};
  };
}

Lowering as(Reduction reduction) {
  return over_axes([reduction](Expr x, const Ints& axes) {
    const auto reduced = [&](Expr part) { return reduce(part, reduction, axes); };
    return reduction == Reduction::Mean ? linearly(x, reduced) : reduced(x);
  });
}

Exprs lower_sum(NodeContext& node) {
  return over_axes([&](Expr x, const Ints& axes) {
    return linearly(x, [&](Expr part) { return sum_without_padding(node.scope(), part, axes); });
  })(node);
}

Exprs lower_arg_extreme(NodeContext& node, Reduction extreme) {
  const Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(1), x.rank());
  return {arg_extreme(x, axis, extreme, node.dtype("output_type", DType::I64))};
}

Exprs lower_l2_loss(NodeContext& node) {
  const Expr x = node.input(0);
  return {reshape(reduce(apply(Function::Square, {x}), Reduction::Sum, iota(x.rank())), {}) * 0.5};
}

}  // namespace

OpFamily reduction_ops() {
  std::vector<OpRow> rows = {
      {{"Sum"}, lower_sum, {.ignored = "Tidx"}},
      {{"Mean"}, as(Reduction::Mean), {.ignored = "Tidx"}},
      {{"Prod"}, as(Reduction::Product), {.ignored = "Tidx"}},
      {{"Max", "Any"}, as(Reduction::Max), {.ignored = "Tidx"}},
      {{"Min", "All"}, as(Reduction::Min), {.ignored = "Tidx"}},
      {{"ArgMax"}, with(lower_arg_extreme, Reduction::Max), {.ignored = "Tidx"}},
      {{"ArgMin"}, with(lower_arg_extreme, Reduction::Min), {.ignored = "Tidx"}},
      {{"EuclideanNorm"}, over_axes(euclidean_norm), {.ignored = "Tidx"}},
      {{"L2Loss"}, lower_l2_loss},
  };
  return {.title = "Reductions", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
