// The rewrites. Each has a file of its own, headed by its before, its after and its conditions.
// compiler/pipeline.cpp orders them.
#pragma once

#include "compiler/ir/expr.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// Looks at the op that makes `value`, and gives an equal value that is better, or nothing.
using Rule = std::function<std::optional<Expr>(Expr value)>;

std::optional<Expr> simplify(Expr value);
std::optional<Expr> recognise_activation(Expr value);
std::optional<Expr> recognise_layer_norm(Expr value);
std::optional<Expr> recognise_rms_norm(Expr value);
std::optional<Expr> recognise_dilation(Expr value);
std::optional<Expr> sink_transpose(Expr value);
std::optional<Expr> sink_reshape(Expr value);
std::optional<Expr> fold_padding(Expr value);
std::optional<Expr> fold_affine(Expr value);
std::optional<Expr> permute_flattened(Expr value);
std::optional<Expr> share_workspace(Expr value);
std::optional<Expr> hoist_stride(Expr value);
std::optional<Expr> commute_pooling(Expr value);
std::optional<Expr> widen_constants(Expr value);
std::optional<Expr> test_sign_of_zero(Expr value);
std::optional<Expr> split_reduction(Expr value);
std::optional<Expr> shorten_mish(Expr value);
std::optional<Expr> shorten_rotation(Expr value);
std::optional<Expr> adjoin_attention(Expr value);
std::optional<Expr> adjoin_reduction(Expr value);
std::optional<Expr> sum_products(Expr value);
std::optional<Expr> put_weights_right(Expr value);
std::optional<Expr> split_depth(Expr value);
std::optional<Expr> split_depth_for_pairs(Expr value);
std::optional<Expr> spell_out_softmax(Expr value);
std::optional<Expr> spell_out_overlap_add(Expr value);
std::optional<Expr> spell_out_repetition(Expr value);
std::optional<Expr> repeat_channels(Expr value);
std::optional<Expr> pad_long_filters(Expr value);
std::optional<Expr> lay_columns_flat(Expr value);
std::optional<Expr> merge_integer_offsets(Expr value);
std::optional<Expr> multiply_whole_image(Expr value);
std::optional<Expr> compute_in_float32(Expr value);
std::optional<Expr> gather_in_float32(Expr value);
std::optional<Expr> reduce_picked_rows(Expr value);

/// Removes the floor that `fold_padding` puts under a max pool. Only for data without NaN.
std::optional<Expr> drop_pool_floor(Expr value);

// These replace several values at once, so they are passes and not rules.
void merge_projections(Graph& graph);
void attend_to_caches(Graph& graph);
void unify_sizes(Graph& graph);
void tie_tables(std::span<NamedGraph> entries);
/// Rewrites each loop's body, and moves out of it what need not be done again and again.
void rewrite_loops(Graph& graph, void (*rewrite_body)(Graph&));

/// Lets the convolution before a depth to space store its result in that order.
void store_depth_to_space(Graph& graph);

/// Gives convolutions with few output channels enough for vectors of `lanes`.
void fill_vectors(Graph& graph, Int lanes);

/// Applies `rules` and `simplify` everywhere, until none applies.
void apply_rules(Graph& graph, std::initializer_list<Rule> rules);

}  // namespace tfc
