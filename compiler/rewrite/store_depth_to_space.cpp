//   g(DepthToSpace(y))                  →  DepthToSpace(g(y)),  for an activation g
//   DepthToSpace(f(Convolution(x, w)))  →  a Concat that interleaves the f(Convolution(x, w_i))
//
// f is elementwise ops with constants, w is a constant of one group, and w_i makes row i of each
// block. Those rows are whole runs of the result, so each convolution stores them where they belong
// and nothing is copied. That pays only if a run fills a few vectors.

#include <algorithm>
#include <map>
#include <set>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kLeastRun = 32;
constexpr Int kMostOps = 24;

bool is_plain_convolution(Expr value) {
  return value.as<Convolution>() != nullptr && value.dtype() == DType::F32 &&
         value.operands().size() == 2 && value.operand(1).is_constant() &&
         value.operand(1).shape().end()[-2].is(1);
}

/// Whether `result` is one convolution and elementwise ops, of which nothing else is read.
bool is_private_layer(Expr result) {
  std::set<NodeId> nodes;
  Exprs values;
  Int convolutions = 0;
  for (Exprs pending = {result}; !pending.empty();) {
    const Expr value = pending.back();
    pending.pop_back();
    if (value.is_constant() || !nodes.insert(value.value().producer).second) continue;
    values.push_back(value);
    if (is_plain_convolution(value)) {
      ++convolutions;
    } else if (value.as<Elementwise>() != nullptr && std::ssize(values) <= kMostOps) {
      pending.append_range(value.operands());
    } else {
      return false;
    }
  }
  const auto stays_inside = [&](Expr value) {
    return value.shape() == result.shape() &&
           std::ranges::all_of(value.value().readers,
                               [&](NodeId reader) { return nodes.contains(reader); });
  };
  return convolutions == 1 && result.has_one_reader() &&
         std::ranges::all_of(std::span(values).subspan(1), stays_inside);
}

/// Builds a layer again, for some of its channels.
class ChannelCutter {
 public:
  explicit ChannelCutter(Interval channels) : channels_(channels) {}

  Expr part_of(Expr value) {
    if (value.is_constant()) {
      const bool is_shared = value.rank() == 0 || value.shape().back().is(1);
      return is_shared ? value
                       : slice_along(value, value.rank() - 1, channels_.begin, channels_.size());
    }
    if (const auto made = parts_.find(value.id()); made != parts_.end()) return made->second;
    Exprs operands = value.operands();
    const bool reads_image = value.as<Convolution>() != nullptr;
    for (Expr& operand : std::span(operands).subspan(reads_image ? 1 : 0))
      operand = part_of(operand);
    return parts_[value.id()] = make(value.producer()->op, operands);
  }

 private:
  Interval channels_;
  std::map<ValueId, Expr> parts_;
};

Ints order_of_blocks() { return {0, 1, 3, 2, 4, 5}; }

/// The image as [batch, height, width, rows, columns, channels], if `value` is its depth to space.
std::optional<Expr> blocks_of(Expr value) {
  if (value.as<Copy>() == nullptr || value.is_empty()) return std::nullopt;
  const Expr shuffled = value.operand(0);
  const auto* shuffle = shuffled.as<Transpose>();
  if (shuffle == nullptr || shuffle->order != order_of_blocks() || !shuffled.has_one_reader())
    return std::nullopt;
  const Expr blocks = shuffled.operand(0);
  return blocks.as<Reshape>() != nullptr && blocks.has_one_reader() ? std::optional(blocks)
                                                                    : std::nullopt;
}

std::optional<Expr> activate_first(Expr value) {
  if (value.as<Elementwise>() == nullptr || value.operands().size() != 1 ||
      value.dtype() != value.operand(0).dtype() || !value.operand(0).has_one_reader())
    return std::nullopt;
  return blocks_of(value.operand(0)).transform([&](Expr blocks) {
    const Expr activated = make(value.producer()->op, {blocks.operand(0)});
    return make(Copy{}, {transpose(reshape(activated, blocks.shape()), order_of_blocks())});
  });
}

std::optional<Expr> convolve_row_by_row(Expr value) {
  const std::optional<Expr> blocks = blocks_of(value);
  if (!blocks) return std::nullopt;
  const Expr layer = blocks->operand(0);
  const Dims shape = blocks->shape();
  const std::optional<Int> run = (shape[4] * shape[5]).as_fixed();
  if (!run || *run < kLeastRun || shape[3].varies() ||
      layer.shape() != Dims{shape[0], shape[1], shape[2], shape[3] * *run} ||
      !is_private_layer(layer))
    return std::nullopt;
  Exprs rows;
  for (Int row = 0; row < shape[3].fixed(); ++row) {
    const Expr part = ChannelCutter({.begin = row * *run, .end = (row + 1) * *run}).part_of(layer);
    rows.push_back(reshape(part, {shape[0], shape[1], 1, shape[2], shape[4], shape[5]}));
  }
  return concat(rows, 2);
}

}  // namespace

void store_depth_to_space(Graph& graph) {
  const auto is_copy = [&](NodeId id) { return graph.node(id).op.is<Copy>(); };
  if (std::ranges::none_of(graph.ordered_nodes(), is_copy)) return;
  apply_rules(graph, {activate_first});
  apply_rules(graph, {convolve_row_by_row});
}

}  // namespace tfc
