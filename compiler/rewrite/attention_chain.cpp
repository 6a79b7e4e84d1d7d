#include "compiler/rewrite/attention_chain.hpp"

#include <algorithm>

namespace tfc {
namespace {

bool is_a_view(Expr value) { return value.producer() != nullptr && value.producer()->op.is_view(); }

bool multiplies_computed_floats(Expr value) {
  return value.as<MatMul>() != nullptr && value.dtype() == DType::F32 &&
         !value.operand(1).is_constant();
}

/// The values from a product to `value`, through at most `most` elementwise ops and views. It is
/// empty if there is no such way.
Exprs way_from_product(Expr value, Int most) {
  if (!value.has_one_reader()) return {};
  if (multiplies_computed_floats(value)) return {value};
  if (most == 0 || (!is_a_view(value) && value.as<Elementwise>() == nullptr)) return {};
  for (const Expr operand : value.operands()) {
    if (operand.dtype() != DType::F32 || operand.count() != value.count()) continue;
    Exprs way = way_from_product(operand, most - 1);
    if (way.empty()) continue;
    way.push_back(value);
    return way;
  }
  return {};
}

}  // namespace

std::optional<AttentionChain> AttentionChain::ending_in(Expr value) {
  constexpr Int kMostLinks = 8;
  if (!multiplies_computed_floats(value) || value.is_empty()) return std::nullopt;
  AttentionChain chain{.softmax = value.operand(0)};
  for (; is_a_view(chain.softmax) && chain.softmax.has_one_reader();
       chain.softmax = chain.softmax.operand(0))
    chain.after_softmax.insert(chain.after_softmax.begin(), chain.softmax);
  const auto* softmax = chain.softmax.as<Softmax>();
  if (softmax == nullptr || softmax->log || !chain.softmax.has_one_reader()) return std::nullopt;
  const Exprs way = way_from_product(chain.softmax.operand(0), kMostLinks);
  if (way.empty() || way[0].is_empty()) return std::nullopt;
  chain.scores = way[0];
  chain.before_softmax.assign(way.begin() + 1, way.end());
  return chain;
}

bool AttentionChain::has_views() const {
  return !after_softmax.empty() || std::ranges::any_of(before_softmax, is_a_view);
}

}  // namespace tfc
