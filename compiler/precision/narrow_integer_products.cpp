// product(Cast(bytes) - z, w)  →  the same sums from bytes or words, less a constant
//
// The product is of int32 or int16, z is a constant within the range of the bytes or is absent, and
// w is a constant of up to 9 bits or is itself a Cast of bytes. Views may stand after a Cast.

#include <algorithm>

#include "compiler/precision/integer_product.hpp"
#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/passes.hpp"

namespace tfc {
namespace {

constexpr Int kUint8Max = 255;
constexpr Int kSignedZeroPoint = 128;

/// The int8 or uint8 tensor of which `value` is a Cast.
std::optional<Expr> bytes_of(Expr value) {
  if (value.producer() != nullptr && value.producer()->op.is_view()) {
    return bytes_of(value.operand(0)).transform([&](Expr bytes) {
      return make(value.producer()->op, {bytes});
    });
  }
  if (!value.is(Function::Cast)) return std::nullopt;
  const DType dtype = value.operand(0).dtype();
  return dtype == DType::U8 || dtype == DType::I8 ? std::optional(value.operand(0)) : std::nullopt;
}

std::optional<Expr> with_constant_weights(const Op& op, Expr x, Expr weights,
                                          const CompileOptions& options) {
  const std::optional<double> offset = x.is(Function::Sub) ? x.operand(1).scalar() : std::nullopt;
  const std::optional<Expr> bytes = bytes_of(offset ? x.operand(0) : x);
  const std::optional<FilterShape> filter = FilterShape::of(op, weights);
  if (!bytes || !filter) return std::nullopt;
  const bool is_signed = bytes->dtype() == DType::I8;
  const Int zero_point = static_cast<Int>(offset.value_or(0)) + (is_signed ? kSignedZeroPoint : 0);
  const Ints values = weights.ints();
  const auto [least, most] = std::ranges::minmax(values);
  if (zero_point < 0 || zero_point > kUint8Max || least < -kUint8Max || most > kUint8Max)
    return std::nullopt;

  const Expr codes =
      is_signed ? cast(cast(*bytes, DType::I32) + kSignedZeroPoint, DType::U8) : *bytes;
  const auto product =
      integer_product(op, codes, Ints(filter->all_inputs(), zero_point), *filter,
                      weights.shape().fixed(), {values.begin(), values.end()}, options);
  if (!product) return std::nullopt;
  const Ints& excess = product->excess;
  if (std::ranges::count(excess, 0) == std::ssize(excess)) return product->sums;
  return product->sums - constant(x.graph(), {DType::I32, {std::ssize(excess)}}, excess);
}

std::optional<Expr> narrowed(Expr value, const CompileOptions& options) {
  const Op op = value.producer()->op;
  const Expr x = value.operand(0);
  const Expr weights = value.operand(1);
  if (x.dtype() != DType::I32 && x.dtype() != DType::I16) return std::nullopt;
  if (const auto result = with_constant_weights(op, x, weights, options)) return result;
  const std::optional<Expr> left = bytes_of(x);
  const std::optional<Expr> right = bytes_of(weights);
  if (!left || !right) return std::nullopt;
  return make(with_sums(op, Sums::Wide), {cast(*left, DType::I16), cast(*right, DType::I16)});
}

}  // namespace

void narrow_integer_products(Graph& graph, const CompileOptions& options) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.body) {
      Graph body = *node.body;
      narrow_integer_products(body, options);
      graph.replace_body(id, std::move(body), ValueIds(node.inputs));
    }
    if (!node.op.is_product() || graph.value(node.outputs[0]).type.dtype != DType::I32) continue;
    const Graph::Mark mark = graph.mark();
    graph.set_origin({.guard = node.origin.guard});
    const std::optional<Expr> better = narrowed({graph, node.outputs[0]}, options);
    if (better && better->id() != node.outputs[0])
      graph.replace(node.outputs[0], better->id(), mark);
    graph.remove_unread(mark);
  }
}

}  // namespace tfc
