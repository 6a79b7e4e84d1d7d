// Views(Softmax(f(Views(q·K))))·V  →  Views(Softmax(f(q'·K'))·V')
//
// f is elementwise ops. The views stood between ops that one kernel can run, as where an einsum has
// grouped queries. The queries take the softmax's dimensions instead, and the keys and the values
// broadcast along those. Keys and values that are repeated for each query head of a group are
// broadcast too, and so never copied.

#include "compiler/rewrite/attention_chain.hpp"
#include "compiler/rewrite/rules.hpp"
#include "compiler/rewrite/views.hpp"

namespace tfc {
namespace {

/// `heads` has each of its indices along some axis `copies` times in a row.
struct Repetition {
  Expr heads;
  Int copies = 1;
};

std::optional<Repetition> repetition_along(Expr x, Int axis) {
  if (const auto* op = x.as<Transpose>()) {
    return repetition_along(x.operand(0), op->order[axis]).transform([&](Repetition repeated) {
      return Repetition{transpose(repeated.heads, op->order), repeated.copies};
    });
  }
  if (x.as<Reshape>() == nullptr || x.operand(0).as<Slice>() == nullptr) return std::nullopt;
  const Expr spread = x.operand(0);
  const Expr once = spread.operand(0);
  const Int dim = std::ranges::mismatch(once.shape(), spread.shape()).in1 - once.shape().begin();
  if (dim == once.rank() || !once.shape()[dim].is(1) || spread.shape()[dim].varies())
    return std::nullopt;
  const Int copies = spread.shape()[dim].fixed();
  const auto count_through = [](Expr value, Int last) {
    return product(std::span(value.shape()).first(last + 1));
  };
  Dims wide = once.shape();
  wide[dim] = copies;
  if (copies < 2 || broadcast_to(once, wide) != spread || !x.shape()[axis].is_multiple_of(copies) ||
      count_through(spread, dim) != count_through(x, axis))
    return std::nullopt;
  Dims shape = x.shape();
  shape[axis] = shape[axis] / copies;
  return Repetition{reshape(once, shape), copies};
}

Dims batch_of(Expr matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

/// How many of the first dimensions of `x` hold `count` elements, if some before its last do.
std::optional<Int> dims_holding(Expr x, Dim count) {
  for (Int dims = 0; dims < x.rank(); ++dims) {
    if (product(std::span(x.shape()).first(dims)) == count) return dims;
  }
  return std::nullopt;
}

/// Whether a view only rearranges the rows within each of so many matrices.
bool keeps_matrices(Expr view, Dim matrices) {
  const Expr operand = view.operand(0);
  const std::optional<Int> dims = dims_holding(view, matrices);
  if (!dims || operand.rank() == 0 || view.shape().back() != operand.shape().back()) return false;
  if (keeps_order(view)) return true;
  const Ints& order = view.as<Transpose>()->order;
  return order.back() == view.rank() - 1 &&
         std::ranges::equal(std::span(order).first(*dims), iota(*dims));
}

Dims with_columns(Dims shape, Dim columns) {
  shape.back() = columns;
  return shape;
}

/// The elementwise ops before the softmax, on `scores` in place of the chain's own.
std::optional<Expr> replay_before_softmax(const AttentionChain& chain, Expr scores) {
  Expr before = chain.scores;
  for (const Expr link : chain.before_softmax) {
    const Expr last = std::exchange(before, link);
    if (link.as<Elementwise>() == nullptr) {
      if (!keeps_order(link)) return std::nullopt;
      continue;
    }
    Exprs operands = link.operands();
    for (Expr& operand : operands) {
      const std::optional<Expr> alike =
          operand == last ? scores : broadcasting_alike(operand, link.shape(), scores.shape());
      if (!alike) return std::nullopt;
      operand = *alike;
    }
    scores = make(link.producer()->op, operands);
  }
  return scores;
}

}  // namespace

std::optional<Expr> adjoin_attention(Expr value) {
  const std::optional<AttentionChain> chain = AttentionChain::ending_in(value);
  if (!chain || batch_of(chain->scores) != batch_of(value)) return std::nullopt;
  const Expr queries = chain->scores.operand(0);
  const Dims batch = batch_of(value);
  const Dim matrices = product(batch);
  const std::optional<Int> leading = dims_holding(chain->softmax, matrices);
  const auto keeps = [&](Expr view) { return keeps_matrices(view, matrices); };
  if (!leading || batch_of(queries) != batch || batch_of(value.operand(0)) != batch ||
      chain->softmax.shape().back() != chain->scores.shape().back() ||
      !std::ranges::all_of(chain->after_softmax, keeps))
    return std::nullopt;

  std::array caches = {chain->scores.operand(1), value.operand(1)};
  Dims shape = batch;
  if (!batch.empty()) {
    const std::optional keys = repetition_along(caches[0], std::ssize(batch) - 1);
    const std::optional values = repetition_along(caches[1], std::ssize(batch) - 1);
    if (keys && values && keys->copies == values->copies) {
      caches = {keys->heads, values->heads};
      shape.back() = shape.back() / keys->copies;
      shape.push_back(keys->copies);
    }
  }
  if (shape == batch && !chain->has_views()) return std::nullopt;
  if (*leading == chain->softmax.rank() - 1) shape.push_back(1);
  shape.append_range(std::span(chain->softmax.shape()).subspan(*leading));
  if (std::ssize(shape) > kMaxRank) return std::nullopt;
  for (Expr& cache : caches) {
    Dims broadcast = cache.shape();
    broadcast.insert(broadcast.end() - 2, shape.size() - broadcast.size(), 1);
    cache = reshape(cache, broadcast);
  }

  const Expr rows = reshape(queries, with_columns(shape, queries.shape().back()));
  const std::optional<Expr> scores =
      replay_before_softmax(*chain, make(MatMul{}, {rows, caches[0]}));
  if (!scores) return std::nullopt;
  const Dim columns = value.shape().back();
  Expr result = reshape(make(MatMul{}, {make(Softmax{}, {*scores}), caches[1]}),
                        with_columns(chain->softmax.shape(), columns));
  for (const Expr view : chain->after_softmax) {
    result = keeps_order(view) ? reshape(result, with_columns(view.shape(), columns))
                               : transpose(result, view.as<Transpose>()->order);
  }
  return result;
}

}  // namespace tfc
