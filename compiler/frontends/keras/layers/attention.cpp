// Attention with heads, and Luong's and Bahdanau's without.

#include <cmath>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/activations.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

/// Keeps what all the masks so far allow.
void narrow(std::optional<Expr>& allowed, Expr mask) {
  allowed = allowed ? both(*allowed, mask) : mask;
}

/// How far each key lies before each query, as [1, queries, keys].
Expr lags(Graph& graph, Dim queries, Dim keys) {
  return with_rank(
      cast(counting(graph, queries, 1), DType::I32) - cast(counting(graph, keys), DType::I32), 3);
}

/// The next kernel and bias, which turn the last `depth` dimensions of `x` into `shape`.
Expr projection(LayerCall& call, Expr x, Int depth, const Dims& shape) {
  const Dims summed = dims_of(x, -depth);
  const Expr kernel = call.weight(joined(summed, shape));
  const Dims rows = dims_of(x, 0, -depth);
  Expr y = times_matrix(reshape(x, joined(rows, {product(summed)})),
                        reshape(kernel, {product(summed), product(shape)}));
  if (call.flag("use_bias", true)) y = y + flattened(call.weight(shape));
  return reshape(y, joined(rows, shape));
}

/// The mask of the scores, without their heads.
std::optional<Expr> allowed_pairs(LayerCall& call, Expr query, Expr value) {
  std::optional<Expr> allowed;
  const auto add_mask = [&](std::string_view own, std::string_view tensor, Int axis) {
    const std::optional<Expr> mask =
        call.has(own) ? cast(call.tensor(own), DType::Bool) : call.mask(tensor);
    if (mask) narrow(allowed, with_axis(*mask, axis));
  };
  add_mask("query_mask", "#0", -1);
  add_mask("value_mask", "value #1", -2);
  add_mask("key_mask", "key #2", -2);
  const auto lag = [&] { return lags(call.graph(), query.shape()[1], value.shape()[1]); };
  if (call.flag("use_causal_mask")) narrow(allowed, less_equal(0, lag()));
  if (call.has("sliding_window"))
    narrow(allowed, less(apply(Function::Abs, {lag()}), call.count("sliding_window")));
  if (call.has("attention_mask")) narrow(allowed, cast(call.tensor("attention_mask"), DType::Bool));
  return allowed;
}

/// Moves the dimensions that attention runs over behind the heads, and merges them.
class HeadLayout {
 public:
  /// `rank` is that of the inputs, which have no dimension of heads yet.
  HeadLayout(LayerCall& call, Int rank) : axes_(iota(rank - 1)) {
    axes_.erase(axes_.begin());
    if (call.has("attention_axes")) axes_ = call.axes("attention_axes", rank);
    require(!axes_.empty() && axes_.back() < rank - 1, "its attention_axes do not fit its input");
    order_ = iota(rank);
    std::erase_if(order_, [&](Int dim) { return std::ranges::contains(axes_, dim); });
    order_.append_range(axes_);
    order_.push_back(rank);
  }

  Int axis_count() const { return std::ssize(axes_); }
  Dims places_in(Expr x) const { return extents_along(x, axes_); }

  /// [..., heads, places, features].
  Expr gathered(Expr x) const {
    const Expr moved = transpose(x, order_);
    return reshape(moved, joined(dims_of(moved, 0, -1 - axis_count()),
                                 {product(places_in(x)), x.shape().back()}));
  }

  Expr restored(Expr x, const Dims& places) const {
    return transpose(reshape(x, joined(joined(dims_of(x, 0, -2), places), {x.shape().back()})),
                     inverse_permutation(order_));
  }

 private:
  Ints axes_;
  Ints order_;
};

/// The weights of [..., heads, queries, keys] scores. `pairs` has the places before their merging.
Expr attention_weights(LayerCall& call, Expr scores, std::optional<Expr> allowed,
                       const Dims& pairs) {
  const Ints last = {scores.rank() - 1};
  const bool replaces = call.flag("softmax_robust_masking");
  if (!allowed) return softmax_along(scores, last);
  const Int pair_rank = std::ssize(pairs);
  while (allowed->rank() < scores.rank() - 2 + pair_rank)
    allowed = with_axis(*allowed, -1 - pair_rank);
  if (pair_rank > 2) {
    const Dims outer = dims_of(*allowed, 0, -pair_rank);
    allowed =
        reshape(broadcast_to(*allowed, joined(outer, pairs)), joined(outer, dims_of(scores, -2)));
  }
  // Where it can, Keras 3 takes a way on which a row that is all masked gets even weights.
  const bool is_even = call.real("dropout", 0) == 0 && !call.flag("return_attention_scores") &&
                       scores.rank() == 4 && pair_rank == 2;
  return masked_softmax(scores, allowed, last, is_even ? Release() : call.release(), replaces);
}

Exprs lower_attention_with_heads(LayerCall& call) {
  const DType dtype = call.float_dtype();
  const Expr query = call.float_input();
  const Expr value = cast(call.tensor("value #1"), dtype);
  const Expr key = call.has("key #2") ? cast(call.tensor("key #2"), dtype) : value;
  require(query.rank() >= 3 && value.rank() == query.rank() && key.rank() == query.rank(),
          "its query, key and value must be batches of sequences, of one rank");
  const Int heads = call.count("num_heads num_query_heads");
  const Int key_heads = call.count("num_key_value_heads", heads);
  const Int key_width = call.count("key_dim head_dim");
  const Int value_width = call.count("value_dim", key_width);
  require(heads % key_heads == 0, "its heads of keys do not divide its heads of queries");
  const auto for_each_head = [&](Expr x) {
    return repeated_along(x, x.rank() - 2, heads / key_heads);
  };

  const Expr queries = projection(call, query, 1, {heads, key_width}) * (1 / std::sqrt(key_width));
  const Expr keys = for_each_head(projection(call, key, 1, {key_heads, key_width}));
  std::optional<Expr> gate;
  if (call.flag("use_gate")) gate = projection(call, query, 1, {heads, value_width});
  const Expr values = for_each_head(projection(call, value, 1, {key_heads, value_width}));

  const HeadLayout layout(call, query.rank());
  const Dims pairs = joined(layout.places_in(queries), layout.places_in(keys));
  const Expr scores =
      make(MatMul{}, {layout.gathered(queries), swapped(layout.gathered(keys), -1, -2)});
  const Expr weights = attention_weights(call, scores, allowed_pairs(call, query, value), pairs);
  Expr mixed = layout.restored(make(MatMul{}, {weights, layout.gathered(values)}),
                               layout.places_in(queries));
  if (gate) mixed = mixed * apply(Function::Sigmoid, {*gate});

  const Dims shape =
      call.has("output_shape") ? Dims(call.integers("output_shape")) : dims_of(query, -1);
  require(std::ranges::all_of(shape, [](Dim extent) { return extent.least() > 0; }),
          "its output_shape is not a shape");
  Exprs results = {projection(call, mixed, 2, shape)};
  if (call.flag("return_attention_scores"))
    results.push_back(reshape(weights, joined(dims_of(weights, 0, -2), pairs)));
  return results;
}

Expr pair_scores(LayerCall& call, Expr query, Expr key) {
  const bool is_scaled = call.real("use_scale") != 0;
  const auto sum_of_tanh = [](Expr terms) {
    return without_dims(reduce(terms, Reduction::Sum, {terms.rank() - 1}), {terms.rank() - 1});
  };
  const auto pair_sums = [&] { return with_axis(query, -2) + with_axis(key, -3); };
  if (call.layer().class_name == "AdditiveAttention") {
    const Expr terms = apply(Function::Tanh, {pair_sums()});
    return sum_of_tanh(is_scaled ? terms * call.weight({query.shape().back()}) : terms);
  }
  const Expr scale = is_scaled ? call.weight({}) : scalar_like(query, 1);
  if (call.choice("score_mode", {"dot", "concat"}) == "dot")
    return make(MatMul{}, {query, swapped(key, -1, -2)}) * scale;
  return sum_of_tanh(apply(Function::Tanh, {scale * pair_sums()})) * call.weight({});
}

Exprs lower_plain_attention(LayerCall& call) {
  const Exprs inputs = call.inputs();
  const Expr query = inputs[0];
  require(inputs.size() >= 2 && inputs.size() <= 3 && query.rank() >= 2 &&
              std::ranges::all_of(inputs, [&](Expr x) { return x.rank() == query.rank(); }),
          "Keras's own layer of this name takes a query, a value and perhaps a key, of one rank; "
          "for a custom one, call model.export(\"folder\") and compile that");
  const Expr scores = pair_scores(call, query, inputs.back());
  std::optional<Expr> allowed =
      call.mask("#0", 1).transform([](Expr mask) { return with_axis(mask, -2); });
  const bool is_always_causal = call.flag("causal");
  if (call.flag("use_causal_mask") || is_always_causal) {
    const Expr lag = lags(call.graph(), scores.shape().end()[-2], scores.shape().back());
    narrow(allowed, without_dims(less_equal(0, lag), {0}));
  }
  const Release masking = call.release().zeroes_masked_attention() ? call.release() : Release();
  const Expr weights = masked_softmax(scores, allowed, {scores.rank() - 1}, masking);
  Exprs results = {make(MatMul{}, {weights, inputs[1]})};
  if (const std::optional<Expr> mask = call.mask())
    results[0] = select(with_axis(*mask, -1), results[0], 0);
  if (call.flag("return_attention_scores")) results.push_back(weights);
  return results;
}

WeightCounts weights_with_heads(const Layer& layer) {
  return {.trainable = (layer.has("use_gate") ? 5 : 4) * (layer.has("use_bias", true) ? 2 : 1)};
}

WeightCounts weights_without_heads(const Layer& layer) {
  return {.trainable = (layer.has("use_scale") ? 1 : 0) +
                       (string_member(layer.config, "score_mode") == "concat" ? 1 : 0)};
}

LayerRow row_with_heads(std::string_view names, MaskRule masks) {
  return {.names = names,
          .lower = lower_attention_with_heads,
          .weights = weights_with_heads,
          .ignored = "dropout query_shape key_shape value_shape flash_attention",
          .masks = masks,
          .reads_masks = true};
}

}  // namespace

LayerFamily attention_layers() {
  return {.title = "Attention",
          .rows = {row_with_heads("MultiHeadAttention", MaskRule::kAttention),
                   row_with_heads("GroupedQueryAttention", MaskRule::kKeeps),
                   {.names = "Attention AdditiveAttention",
                    .lower = lower_plain_attention,
                    .weights = weights_without_heads,
                    .ignored = "dropout",
                    .masks = MaskRule::kKeeps,
                    .reads_masks = true}}};
}

}  // namespace tfc::keras
