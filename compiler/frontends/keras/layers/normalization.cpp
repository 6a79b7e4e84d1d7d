// Normalizations, and scaling by numbers that are given or adapted.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

/// Under a policy of 16 bits, Keras still normalizes in float32.
Expr widened_input(LayerCall& call) {
  const Expr x = call.tensor("#0");
  require(x.rank() > 0, "its input is a scalar");
  return cast(x, call.float_dtype() == DType::F64 ? DType::F64 : DType::F32);
}

/// The next weight, which has a value for each place along `axes`. Keras 2 may store it with
/// dimensions of 1 for the other axes.
Expr weight_along(LayerCall& call, Expr x, const Ints& axes) {
  Dims shape = extents_along(x, axes);
  if (call.next_weight() != nullptr && call.next_weight()->value.type.rank() == x.rank()) {
    shape = Dims(x.rank(), 1);
    for (const Int axis : axes) shape[axis] = x.shape()[axis];
  }
  return placed_along(call.weight(shape, x.dtype()), x, axes);
}

Exprs scaled_and_shifted(LayerCall& call, Expr y, const Ints& axes) {
  if (call.flag("scale", true)) y = y * weight_along(call, y, axes);
  if (call.flag("center", true)) y = y + weight_along(call, y, axes);
  return {cast(y, call.float_dtype())};
}

Exprs lower_batch_normalization(LayerCall& call) {
  const Expr x = widened_input(call);
  const Ints axes = call.axes("axis", x.rank(), -1);
  const Expr gamma = call.flag("scale", true) ? weight_along(call, x, axes) : scalar_like(x, 1);
  const Expr beta = call.flag("center", true) ? weight_along(call, x, axes) : scalar_like(x, 0);
  const Expr mean = weight_along(call, x, axes);
  const Expr variance = weight_along(call, x, axes);
  if (call.flag("renorm")) call.skip_weights();
  const Expr factor = apply(Function::Rsqrt, {variance + call.real("epsilon")}) * gamma;
  return {cast((x - mean) * factor + beta, call.float_dtype())};
}

Exprs lower_layer_normalization(LayerCall& call) {
  const Expr x = widened_input(call);
  const Ints axes = call.axes("axis", x.rank(), -1);
  const double epsilon = call.real("epsilon");
  if (!call.flag("rms_scaling"))
    return scaled_and_shifted(call, standardized(x, axes, epsilon), axes);
  // Despite its name, this divides by the standard deviation.
  const Expr centred = x - reduce(x, Reduction::Mean, axes);
  const Expr variance = reduce(apply(Function::Square, {centred}), Reduction::Mean, axes);
  const Expr y = x * apply(Function::Rsqrt, {variance + epsilon}) * weight_along(call, x, axes);
  return {cast(y, call.float_dtype())};
}

Exprs lower_group_normalization(LayerCall& call) {
  require(call.release().is_keras_3() || !call.mask(),
          "a mask is not supported here; call model.export(\"folder\"), and compile that");
  const Expr x = widened_input(call);
  const Int axis = dimension_of(call.integer("axis", -1), x.rank());
  const Expr image = moved_axis(x, axis, -1);
  const Dims shape = dims_of(image, 0);
  const Dim groups = call.integer("groups") == -1 ? shape.back() : call.count("groups");
  require(axis > 0 && shape.back().is_multiple_of(groups), "its groups do not divide its channels");
  const Expr grouped =
      reshape(image, {shape[0], product(dims_of(image, 1, -1)), groups, shape.back() / groups});
  const Expr y = reshape(standardized(grouped, {1, 3}, call.real("epsilon")), shape);
  return scaled_and_shifted(call, moved_axis(y, -1, axis), {axis});
}

Exprs lower_rms_normalization(LayerCall& call) {
  const Expr x = widened_input(call);
  const Ints axes = call.axes("axis", x.rank(), -1);
  const Expr y = over_root_mean_square(x, axes, call.real("epsilon"));
  return {cast(y * call.weight(extents_along(x, axes), x.dtype()), call.float_dtype())};
}

Exprs lower_unit_normalization(LayerCall& call) {
  const Expr x = call.float_input();
  return {
      over_length(x, call.axes("axis", x.rank(), -1), call.release().is_keras_3() ? 1e-24 : 1e-12)};
}

/// A mean or a variance that the config has. It broadcasts to the extents along `axes`.
Expr given_statistic(LayerCall& call, std::string_view key, Expr x, const Ints& axes) {
  Expr values = cast(call.tensor(key, x.dtype()), x.dtype());
  const Dims extents = extents_along(x, axes);
  if (values.count() == product(extents)) values = reshape(values, extents);
  return placed_along(broadcast_to(values, extents), x, axes);
}

Exprs lower_adapted_normalization(LayerCall& call) {
  const Expr x = call.float_input();
  const Ints axes = call.has("axis") ? call.axes("axis", x.rank()) : Ints();
  const auto statistic = [&](std::string_view key) {
    return call.has(key) ? given_statistic(call, key, x, axes)
                         : placed_along(call.weight(extents_along(x, axes)), x, axes);
  };
  const Expr mean = statistic("mean");
  const Expr deviation = maximum(apply(Function::Sqrt, {statistic("variance")}), 1e-7);
  // The last weight counts the samples that it was adapted to.
  call.skip_weights();
  return {call.flag("invert") ? mean + x * deviation : (x - mean) / deviation};
}

Exprs lower_rescaling(LayerCall& call) {
  const Expr x = call.float_input();
  const auto number = [&](std::string_view key) {
    return cast(call.tensor(key, x.dtype()), x.dtype());
  };
  return {x * number("scale") + number("offset")};
}

WeightCounts scale_and_offset(const Layer& layer) {
  if (layer.has("rms_scaling")) return {.trainable = 1};
  return {.trainable = (layer.has("scale", true) ? 1 : 0) + (layer.has("center", true) ? 1 : 0)};
}

}  // namespace

LayerFamily normalization_layers() {
  using enum MaskRule;
  return {.title = "Normalization",
          .rows = {
              {.names = "BatchNormalization BatchNormalizationV1 BatchNormalizationV2 "
                        "SyncBatchNormalization",
               .lower = lower_batch_normalization,
               .weights =
                   [](const Layer& layer) {
                     return WeightCounts{scale_and_offset(layer).trainable,
                                         layer.has("renorm") ? 5 : 2};
                   },
               .ignored =
                   "momentum synchronized fused renorm_clipping renorm_momentum virtual_batch_size",
               .masks = kKeeps,
               .differs_in_training = true},
              {.names = "LayerNormalization",
               .lower = lower_layer_normalization,
               .weights = scale_and_offset,
               .ignored = "center scale",
               .masks = kKeeps},
              {.names = "GroupNormalization",
               .lower = lower_group_normalization,
               .weights = scale_and_offset,
               .masks = kKeeps,
               .reads_masks = true},
              {.names = "RMSNormalization",
               .lower = lower_rms_normalization,
               .weights = [](const Layer&) { return WeightCounts{.trainable = 1}; }},
              {.names = "UnitNormalization", .lower = lower_unit_normalization, .masks = kKeeps},
              {.names = "Normalization",
               .lower = lower_adapted_normalization,
               .weights =
                   [](const Layer& layer) {
                     return WeightCounts{.others = member(layer.config, "mean").is_null() ? 3 : 0};
                   },
               .masks = kKeepsInKeras3},
              {.names = "Rescaling", .lower = lower_rescaling, .masks = kKeepsInKeras3},
          }};
}

}  // namespace tfc::keras
