// Layers that merge a list of tensors, and what they make of those tensors' masks.

#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

/// Keras adds missing dimensions after the batch, and not before it.
Exprs aligned_inputs(LayerCall& call) {
  Exprs inputs = call.inputs();
  const Int rank = std::ranges::max(inputs | std::views::transform(&Expr::rank));
  const bool has_floats = std::ranges::any_of(inputs, is_float, &Expr::dtype);
  for (Expr& x : inputs) {
    while (x.rank() < rank) x = with_axis(x, std::min<Int>(x.rank(), 1));
    if (has_floats && !is_float(x.dtype())) x = cast(x, call.float_dtype());
  }
  return inputs;
}

Expr folded(Function function, const Exprs& operands) {
  Expr result = operands[0];
  for (const Expr next : operands | std::views::drop(1)) result = binary(function, result, next);
  return result;
}

/// The mask of input `index`, if the release lets masks decide a merged value.
std::optional<Expr> deciding_mask(LayerCall& call, Int index) {
  if (!call.release().unites_masks()) return std::nullopt;
  return call.mask("#0", index).transform([](Expr mask) { return with_axis(mask, -1); });
}

Exprs lower_sum(LayerCall& call) { return {folded(Function::Add, aligned_inputs(call))}; }

Exprs lower_difference(LayerCall& call) {
  const Exprs inputs = aligned_inputs(call);
  require(inputs.size() == 2, "it takes two inputs");
  return {inputs[0] - inputs[1]};
}

Exprs lower_average(LayerCall& call) {
  const Exprs inputs = aligned_inputs(call);
  return {cast(folded(Function::Add, inputs), call.float_dtype()) / std::ssize(inputs)};
}

/// A masked factor counts as 1, and a step at which all are masked gives 0.
Exprs lower_product(LayerCall& call) {
  Exprs factors = aligned_inputs(call);
  Exprs masks;
  for (const auto [index, factor] : std::views::enumerate(factors)) {
    const std::optional<Expr> mask = deciding_mask(call, index);
    if (!mask) continue;
    factor = select(*mask, factor, 1);
    masks.push_back(*mask);
  }
  const Expr y = folded(Function::Mul, factors);
  return {masks.size() == factors.size() ? select(folded(Function::Or, masks), y, 0) : y};
}

/// A masked operand gives way to the other.
LayerLowering extreme(Function function) {
  return [function](LayerCall& call) -> Exprs {
    const Exprs inputs = aligned_inputs(call);
    Expr y = inputs[0];
    std::optional<Expr> counts = deciding_mask(call, 0);
    for (Int index = 1; index < std::ssize(inputs); ++index) {
      const std::optional<Expr> mask = deciding_mask(call, index);
      const Expr x = mask ? select(*mask, inputs[index], y) : inputs[index];
      y = binary(function, counts ? select(*counts, y, x) : y, x);
      counts = counts && mask ? std::optional(either(*counts, *mask)) : std::nullopt;
    }
    return {y};
  };
}

Exprs merged_mask(LayerCall& call) {
  Exprs masks;
  for (const Int index : iota(std::ssize(call.inputs()))) {
    if (const std::optional<Expr> mask = call.mask("#0", index)) masks.push_back(*mask);
  }
  require(!masks.empty(), "its inputs must be a list of tensors");
  return {folded(call.release().unites_masks() ? Function::Or : Function::And, masks)};
}

Exprs lower_concatenate(LayerCall& call) {
  Exprs parts = call.inputs();
  if (std::ranges::any_of(parts, is_float, &Expr::dtype)) {
    for (Expr& part : parts) part = cast(part, call.float_dtype());
  }
  return {concat(parts, dimension_of(call.integer("axis", -1), parts[0].rank()))};
}

/// An input with no mask counts everywhere.
Exprs concatenated_mask(LayerCall& call) {
  const Exprs inputs = call.inputs();
  const Int axis = dimension_of(call.integer("axis", -1), inputs[0].rank());
  Exprs masks;
  for (const auto [index, x] : std::views::enumerate(inputs)) {
    const Expr mask = call.mask("#0", index).value_or(cast(scalar_like(x, 1), DType::Bool));
    const Dims steps = dims_of(x, 0, -1);
    const bool is_per_element = mask.rank() == x.rank();
    const Reduction reduction = call.release().unites_masks() ? Reduction::Max : Reduction::Min;
    masks.push_back(is_per_element ? reshape(reduce(mask, reduction, {x.rank() - 1}), steps)
                                   : broadcast_to(mask, steps));
  }
  if (axis < inputs[0].rank() - 1) return {concat(masks, axis)};
  return {folded(call.release().unites_masks() ? Function::Or : Function::And, masks)};
}

Exprs lower_dot(LayerCall& call) {
  Exprs inputs = call.inputs();
  Ints axes = call.integers("axes");
  if (axes.size() == 1) axes.push_back(Int{axes[0]});
  require(inputs.size() == 2 && axes.size() == 2, "it takes two inputs, and an axis for each");
  Dims shape;
  for (auto [x, axis] : std::views::zip(inputs, axes)) {
    axis = dimension_of(axis, x.rank());
    require(axis > 0, "it cannot sum over the batch");
    if (call.flag("normalize"))
      x = over_length(x, {axis}, call.release().is_keras_3() ? 1e-14 : 1e-12);
    x = moved_axis(x, axis, -1);
    shape.append_range(dims_of(x, shape.empty() ? 0 : 1, -1));
    x = reshape(x, {x.shape()[0], product(dims_of(x, 1, -1)), x.shape().back()});
  }
  if (shape.size() == 1) shape.push_back(1);
  return {reshape(make(MatMul{}, {inputs[0], swapped(inputs[1], 1, 2)}), shape)};
}

LayerRow merging_row(std::string_view names, LayerLowering lowering, bool reads_masks = false) {
  return {.names = names,
          .lower = std::move(lowering),
          .masks = MaskRule::kMerges,
          .reads_masks = reads_masks,
          .lower_mask = merged_mask};
}

}  // namespace

LayerFamily merging_layers() {
  return {.title = "Merging",
          .rows = {merging_row("Add", lower_sum),
                   merging_row("Subtract", lower_difference),
                   merging_row("Average", lower_average),
                   merging_row("Multiply", lower_product, /*reads_masks=*/true),
                   merging_row("Maximum", extreme(Function::Maximum), /*reads_masks=*/true),
                   merging_row("Minimum", extreme(Function::Minimum), /*reads_masks=*/true),
                   {.names = "Concatenate",
                    .lower = lower_concatenate,
                    .masks = MaskRule::kConcatenates,
                    .lower_mask = concatenated_mask},
                   // A FeatureSpace makes this one.
                   {.names = "TFDConcat", .lower = lower_concatenate},
                   {.names = "Dot", .lower = lower_dot}}};
}

}  // namespace tfc::keras
