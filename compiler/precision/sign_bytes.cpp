// product(codes, w)  →  product(codes - 128, w) + 128 * the sums of w
//
// Most Arm CPUs multiply bytes only if both are signed. The sums are the same integers either way.
// The quantizer that made the codes makes signed ones instead, so that they cost no step:
//
//   Quantize(x) - 128        →  Quantize(x) to int8
//   move(codes) - 128        →  move(codes - 128),  for a view or a Concat
//   Cast(codes)              →  Cast(codes - 128) + 128,  once the signed codes exist
//   codes                    →  (codes - 128) + 128,  for whatever else still reads them

#include <algorithm>
#include <map>

#include "compiler/precision/filter.hpp"
#include "compiler/precision/integer_product.hpp"
#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/passes.hpp"

namespace tfc {
namespace {

constexpr Int kMiddleCode = 128;

bool only_moves(const Node& node) {
  return node.op.is<Reshape>() || node.op.is<Transpose>() || node.op.is<Slice>() ||
         node.op.is<Concat>();
}

class ByteSigner {
 public:
  ByteSigner(Graph& graph, const Isa& isa) : graph_(&graph), isa_(isa) {}

  void run() {
    replace_each([&](Expr value) { return signed_product(value); });
    replace_each([&](Expr value) { return cast_of_signed_codes(value); });
    replace_each([&](Expr value) { return unsigned_again(value); });
  }

 private:
  template <class Better>
  void replace_each(const Better& better_of) {
    for (const NodeId id : graph_->ordered_nodes()) {
      const Node& node = graph_->node(id);
      if (node.is_removed || node.outputs.size() != 1 || node.body) continue;
      const Graph::Mark mark = graph_->mark();
      const ValueId value = node.outputs[0];
      graph_->set_origin({.guard = node.origin.guard});
      if (const std::optional<Expr> better = better_of(Expr(*graph_, value)))
        graph_->replace(value, better->id(), mark);
    }
  }

  /// Whether `codes` come from quantizers alone, by way of ops that only move them.
  bool come_from_quantizers(Expr codes) {
    if (codes.is(Function::Quantize)) return true;
    if (codes.producer() == nullptr || !only_moves(*codes.producer())) return false;
    if (!moved_codes_.contains(codes.id())) {
      const bool do_all = std::ranges::all_of(
          codes.operands(), [&](Expr operand) { return come_from_quantizers(operand); });
      moved_codes_.emplace(codes.id(), do_all);
    }
    return moved_codes_.at(codes.id());
  }

  /// They are made wherever the unsigned ones are, since readers in other branches share them.
  Expr signed_codes(Expr codes) {
    if (const auto known = signed_.find(codes.id()); known != signed_.end()) return known->second;
    const Origin reader = graph_->origin();
    graph_->set_origin(codes.producer() != nullptr ? codes.producer()->origin : Origin());
    const Expr result = come_from_quantizers(codes)
                            ? made_signed(codes)
                            : cast(cast(codes, DType::I32) - kMiddleCode, DType::I8);
    graph_->set_origin(reader);
    return signed_.emplace(codes.id(), result).first->second;
  }

  Expr made_signed(Expr codes) {
    if (codes.is(Function::Quantize)) {
      Elementwise op = *codes.as<Elementwise>();
      op.dtype = DType::I8;
      return make(op, codes.operands());
    }
    const Op op = codes.producer()->op;
    Exprs operands = codes.operands();
    for (Expr& operand : operands) operand = signed_codes(operand);
    return make(op, operands);
  }

  std::optional<Expr> signed_product(Expr sums) {
    const Op op = sums.producer()->op;
    if (!op.is_product() || sums.operands().size() > 2) return std::nullopt;
    const Expr codes = sums.operand(0);
    const Expr weights = sums.operand(1);
    const std::optional<FilterShape> filter = FilterShape::of(op, weights);
    if (!filter || !will_be_signed(op, codes.dtype(), weights.dtype(), isa_)) return std::nullopt;

    Vector<std::uint8_t> padding;
    if (has_padding(op)) {
      padding = op.as<Convolution>()->padding;
      padding.resize(filter->all_inputs());
      for (std::uint8_t& code : padding) code ^= kMiddleCode;
    }
    const auto values = weights.value().elements<std::int8_t>();
    Ints offsets(filter->all_outputs());
    filter->for_each([&](Int index, Int /*input*/, Int output) {
      offsets[output] += kMiddleCode * values[index];
    });
    return make(with_sums(op, Sums::Wide, 0, padding), {signed_codes(codes), weights}) +
           constant(*graph_, {DType::I32, {std::ssize(offsets)}}, offsets);
  }

  std::optional<Expr> cast_of_signed_codes(Expr value) const {
    if (!value.is(Function::Cast) || !value.operand(0).is(Function::Quantize)) return std::nullopt;
    const auto known = signed_.find(value.operand(0).id());
    const bool is_exact =
        value.dtype() == DType::F32 || value.dtype() == DType::I32 || value.dtype() == DType::I16;
    if (known == signed_.end() || !is_exact) return std::nullopt;
    return cast(known->second, value.dtype()) + kMiddleCode;
  }

  /// Two quantizers of one value would make its producer store floats.
  std::optional<Expr> unsigned_again(Expr codes) const {
    const auto known = signed_.find(codes.id());
    if (known == signed_.end() || !codes.is(Function::Quantize)) return std::nullopt;
    return cast(cast(known->second, DType::I32) + kMiddleCode, DType::U8);
  }

  Graph* graph_;
  Isa isa_;
  /// By the unsigned codes.
  std::map<ValueId, Expr> signed_;
  /// What `come_from_quantizers` has found.
  std::map<ValueId, bool> moved_codes_;
};

}  // namespace

void sign_bytes(Graph& graph, const CompileOptions& options) {
  if (options.target.isa.wants_signed_bytes()) ByteSigner(graph, options.target.isa).run();
}

}  // namespace tfc
