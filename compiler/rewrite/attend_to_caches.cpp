// Softmax(Select(mask, q·K[:n]ᵀ * scale + bias, fill))·V[:n]  →  Attend(q, K, V, n, bias, mask)
//
// Each head has only a few queries, as for a decoder's token, so a product would spend its time on
// packing the keys. The scale, the bias and the mask are optional. Attend takes the whole cache and
// its length as a number, so no shape varies with that, and a new length needs no new code.

#include <algorithm>
#include <cmath>

#include "compiler/ir/sizes.hpp"
#include "compiler/rewrite/attention_chain.hpp"
#include "compiler/rewrite/normal_form.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/rewrite/views.hpp"
#include "compiler/rewrite/whole_extent.hpp"

namespace tfc {
namespace {

/// What the ops between the first product and the softmax do.
struct ScoreTerms {
  double scale = 1;
  std::optional<Expr> bias;
  std::optional<Expr> mask;
  double fill = 0;

  /// False if `link`, which is an op on `scores`, does not fit after those so far.
  bool add(Expr link, Expr scores) {
    using enum Function;
    if (mask) return false;
    if (link.is(Select)) return add_mask(link, scores);
    if (link.operands().size() != 2) return false;
    const bool is_first = link.operand(0) == scores;
    const Expr other = link.operand(is_first ? 1 : 0);
    if (link.is(Add) || (link.is(Sub) && is_first)) {
      const Expr term = link.is(Add) ? other : -other;
      bias = bias ? *bias + term : term;
      return true;
    }
    const std::optional<double> factor = other.scalar();
    if (bias || !factor || !(link.is(Mul) || (link.is(Div) && is_first))) return false;
    scale = link.is(Mul) ? scale * *factor : scale / *factor;
    return is_moderate(scale);
  }

  bool add_mask(Expr select, Expr scores) {
    const bool keeps_if_true = select.operand(1) == scores;
    const std::optional<double> other =
        select.operand(keeps_if_true ? 2 : 1).uniform().and_then(&Expr::scalar);
    if (!other || std::isnan(*other)) return false;
    fill = *other;
    mask = keeps_if_true ? select.operand(0) : apply(Function::Not, {select.operand(0)});
    return true;
  }
};

/// The value that the graph measures `size` from, which spares a step whose op would vary.
Expr value_of_size(Graph& graph, Dim size) {
  for (NodeId id = 0; size.varies() && id < graph.mark().nodes; ++id) {
    const Node& node = graph.node(id);
    const auto* measure = node.op.as<Measure>();
    if (measure != nullptr && measure->size == size && node.origin.guard == kNone)
      return cast({graph, node.inputs[0]}, DType::I32);
  }
  return size_scalar(graph, size, DType::I32);
}

/// Makes the query heads that share their keys and values the rows of one matrix. The operands are
/// those of Attend, without the length.
void gather_grouped_queries(Exprs& operands) {
  const Int rows = operands[0].rank() - 2;
  Int first = rows;
  while (first > 0 && operands[1].shape()[first - 1].is(1) &&
         operands[2].shape()[first - 1].is(1) && !operands[0].shape()[first - 1].varies())
    --first;
  Dims apart = operands[0].shape();
  Dims together = apart;
  std::fill(together.begin() + first, together.begin() + rows, 1);
  together[rows] = product(std::span(apart).subspan(first, rows + 1 - first));
  Exprs gathered = operands;
  gathered[0] = reshape(operands[0], together);
  for (Expr& term : std::span(gathered).subspan(3)) {
    apart.back() = together.back() = term.shape().back();
    const std::optional<Expr> alike = broadcasting_alike(term, apart, together);
    if (!alike) return;
    term = *alike;
  }
  operands = gathered;
}

/// All the operands after the queries at the bound of `length`, or else all as they are.
void take_whole_cache(Exprs& operands, Dim length, WholeExtent& extent) {
  Exprs whole = operands;
  for (Expr& operand : std::span(whole).subspan(1)) {
    const std::optional<Expr> longer = extent.of(operand);
    if (!longer || std::ranges::count(operand.shape(), length) > 1) return;
    operand = *longer;
  }
  operands = whole;
}

bool suits_attend(Expr queries, Expr keys, Expr values) {
  constexpr Int kMostQueries = 4;
  constexpr Int kMostGroupedQueries = 32;
  // A shorter cache is soon packed, and shorter heads would leave vectors idle.
  constexpr Int kLeastPositions = 32;
  constexpr Int kLeastChannels = 8;
  constexpr Int kMostChannels = 2048;
  const Int rows = queries.rank() - 2;
  const auto suits = [&](Expr cache) {
    const Int channels = cache.shape().back().as_fixed().value_or(0);
    Int sharing = queries.shape()[rows].most();
    for (Int dim = 0; dim < rows; ++dim) {
      if (cache.shape()[dim] == queries.shape()[dim]) continue;
      if (!cache.shape()[dim].is(1)) return false;
      sharing *= queries.shape()[dim].most();
    }
    return channels >= kLeastChannels && channels <= kMostChannels &&
           sharing <= kMostGroupedQueries && has_adjacent_columns(cache);
  };
  return is_fixed_within(queries.shape()[rows], kMostQueries) &&
         keys.shape()[rows].most() >= kLeastPositions && suits(keys) && suits(values);
}

std::optional<Expr> attended(Expr value, DimMap<WholeExtent>& extents) {
  const std::optional<AttentionChain> chain = AttentionChain::ending_in(value);
  if (!chain || chain->has_views()) return std::nullopt;
  Exprs operands = {chain->scores.operand(0), matrix_transpose(chain->scores.operand(1)),
                    value.operand(1)};
  if (!suits_attend(operands[0], operands[1], operands[2])) return std::nullopt;
  ScoreTerms terms;
  for (Expr scores = chain->scores; const Expr link : chain->before_softmax) {
    if (!terms.add(link, std::exchange(scores, link))) return std::nullopt;
  }
  const Dim length = chain->scores.shape().back();
  for (const std::optional<Expr>& term : {terms.bias, terms.mask}) {
    if (!term) continue;
    Dims shape = term->shape();
    shape.back() = length;
    operands.push_back(broadcast_to(*term, shape));
  }
  gather_grouped_queries(operands);
  if (length.varies())
    take_whole_cache(operands, length, extents.try_emplace(length, length).first->second);
  operands.insert(operands.begin() + 3, value_of_size(value.graph(), length));
  const Attend op{.scale = static_cast<float>(terms.scale), .fill = static_cast<float>(terms.fill)};
  return reshape(make(op, operands), value.shape());
}

}  // namespace

void attend_to_caches(Graph& graph) {
  DimMap<WholeExtent> extents;
  apply_rules(graph, {[&](Expr value) { return attended(value, extents); }});
}

}  // namespace tfc
