// Dense layers, embeddings, masking, and the layers that do nothing at inference.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/einsum.hpp"
#include "compiler/frontends/keras/layers/activations.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

Exprs lower_dense(LayerCall& call) {
  const Expr x = call.float_input();
  const Int units = call.count("units");
  Expr y = times_matrix(x, call.weight({x.shape().back(), units}));
  if (call.flag("use_bias", true)) y = y + call.weight({units});
  return {activation_of(call)(y)};
}

/// The bias has the result's dimensions from the first that `bias_axes` names, up to any "...".
Expr einsum_bias(LayerCall& call, Expr y, const std::string& equation) {
  const std::string axes = call.string("bias_axes");
  std::string labels = equation.substr(equation.rfind('>') + 1);
  const bool ends_open = labels.ends_with("...");
  std::erase_if(labels, [](char letter) { return letter == '.' || letter == ' '; });
  const Int elided = y.rank() - std::ssize(labels);
  require(elided >= 0, "its equation does not fit its result");
  Dims shape(y.rank(), 1);
  for (const char axis : axes) {
    require(labels.contains(axis), "its bias_axes are not among those of its result");
    const Int dim = static_cast<Int>(labels.find(axis)) + (ends_open ? 0 : elided);
    shape[dim] = y.shape()[dim];
  }
  const Weight* stored = call.next_weight();
  const Int rank = stored != nullptr ? stored->value.type.rank() : 0;
  return reshape(call.weight(Dims(rank, kAnyExtent)), shape);
}

Exprs lower_einsum_dense(LayerCall& call) {
  const std::string equation = call.string("equation");
  const Weight* stored = call.next_weight();
  const Exprs operands = {
      call.float_input(),
      call.weight(Dims(stored != nullptr ? stored->value.type.rank() : 0, kAnyExtent))};
  require(std::ranges::count(equation, ',') == 1, "its equation must have two operands");
  Expr y = einsum(equation, [&](Int index) { return operands.at(index); });
  if (call.has("bias_axes")) y = y + einsum_bias(call, y, equation);
  return {activation_of(call)(y)};
}

Expr rows_of_table(LayerCall& call, Expr table) {
  Expr ids = call.tensor("#0");
  if (ids.dtype() != DType::I64) ids = cast(ids, DType::I32);
  // In Keras 3, a negative index counts from the end.
  if (call.release().is_keras_3()) ids = select(less(ids, 0), ids + table.shape()[0], ids);
  return gather(table, ids);
}

Exprs lower_embedding(LayerCall& call) {
  call.expect_off("sparse");
  return {rows_of_table(call, call.weight({call.count("input_dim"), call.count("output_dim")}))};
}

Exprs lower_reversible_embedding(LayerCall& call) {
  const Int tokens = call.count("input_dim");
  const Int width = call.count("output_dim");
  const Expr table = call.weight({tokens, width});
  const Expr back =
      call.flag("tie_weights", true) ? swapped(table, 0, 1) : call.weight({width, tokens});
  const DType dtype = call.dtype("reverse_dtype").value_or(call.float_dtype());
  const double cap = call.real("logit_soft_cap", 0);
  if (!call.flag("reverse #1")) return {rows_of_table(call, table)};
  const Expr logits = times_matrix(cast(call.float_input(), dtype), cast(back, dtype));
  return {cap != 0 ? apply(Function::Tanh, {logits / cap}) * cap : logits};
}

Exprs mask_of_embedding(LayerCall& call) { return {negated(equal(call.tensor("#0"), 0))}; }

/// Whether any feature of a step differs from the mask's value. The last dimension stays.
Expr unmasked_steps(LayerCall& call) {
  const Expr x = call.input();
  require(x.rank() > 0, "its input is a scalar");
  return reduce(binary(Function::NotEqual, x, call.real("mask_value", 0)), Reduction::Max,
                {x.rank() - 1});
}

Exprs lower_masking(LayerCall& call) { return {select(unmasked_steps(call), call.input(), 0)}; }

Exprs mask_of_masking(LayerCall& call) {
  const Expr steps = unmasked_steps(call);
  return {without_dims(steps, {steps.rank() - 1})};
}

Exprs lower_unchanged(LayerCall& call) { return call.inputs(); }

/// Its vector serves only training, and its kernel is its layer's.
Exprs lower_spectral_normalization(LayerCall& call) {
  call.skip_weights();
  return call.call_of(call.layer().parts.front()).lower();
}

}  // namespace

LayerFamily core_layers() {
  using enum MaskRule;
  const auto one_table = [](const Layer& layer) {
    return WeightCounts{.trainable = layer.has("tie_weights", true) ? 1 : 2};
  };
  return {
      .title = "Core",
      .rows = {
          // These two are spelled out as the graph is flattened.
          {.names = "InputLayer"},
          {.names = "TimeDistributed", .parts = "layer"},
          {.names = "Dense",
           .lower = lower_dense,
           .weights = kernels_and_bias(1),
           .ignored = "lora_rank lora_alpha quantization_config input_dim",
           .masks = kKeeps},
          {.names = "EinsumDense",
           .lower = lower_einsum_dense,
           .weights =
               [](const Layer& layer) {
                 return WeightCounts{.trainable =
                                         member(layer.config, "bias_axes").is_null() ? 1 : 2};
               },
           .ignored =
               "output_shape lora_rank lora_alpha quantization_config gptq_unpacked_column_size"},
          {.names = "Embedding",
           .lower = lower_embedding,
           .weights = one_table,
           .ignored = "input_length mask_zero lora_rank lora_alpha quantization_config",
           .masks = kMakesIfAsked,
           .lower_mask = mask_of_embedding},
          {.names = "ReversibleEmbedding",
           .lower = lower_reversible_embedding,
           .weights = one_table,
           .ignored = "mask_zero quantization_config",
           .masks = kMakesIfAsked,
           .lower_mask = mask_of_embedding},
          {.names = "Masking",
           .lower = lower_masking,
           .masks = kMakes,
           .lower_mask = mask_of_masking},
          {.names = "Identity TFDIdentity", .lower = lower_unchanged, .masks = kSharesInKeras3},
          {.names = "Layer ActivityRegularization",
           .lower = lower_unchanged,
           .ignored = "l1 l2",
           .masks = kShares},
          {.names = "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout "
                    "GaussianDropout GaussianNoise",
           .lower = lower_unchanged,
           .ignored = "rate noise_shape stddev data_format",
           .masks = kShares,
           .differs_in_training = true},
          {.names = "SpectralNormalization",
           .lower = lower_spectral_normalization,
           .ignored = "power_iterations",
           .parts = "layer",
           .differs_in_training = true},
      }};
}

}  // namespace tfc::keras
