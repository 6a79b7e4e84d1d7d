// product(Cast(bytes) - z, w)  →  the same sums from bytes or words, less a constant
//
// The product is of int32 or int16, z is a constant within the range of the bytes or is absent, and
// w is a constant of up to 9 bits or is itself a Cast of bytes. Views, slices and a border of
// zeros may stand before the product.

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

/// Bytes, and the one among them that stands for 0.
struct OffsetBytes {
  Expr bytes;
  Int zero = 0;
};

std::optional<OffsetBytes> offset_bytes_of(Expr value) {
  const Node* producer = value.producer();
  if (producer == nullptr) return std::nullopt;
  if (const auto offset = value.is(Function::Sub) ? value.operand(1).scalar() : std::nullopt) {
    return bytes_of(value.operand(0)).transform([&](Expr bytes) {
      return OffsetBytes{with_rank(bytes, value.rank()), static_cast<Int>(*offset)};
    });
  }
  const auto* border = value.as<Pad>();
  const bool pads_with_zeros =
      border != nullptr && border->mode == PadMode::Constant && value.operand(1).scalar() == 0;
  if (!pads_with_zeros && !producer->op.is_view() && !producer->op.is<Slice>())
    return bytes_of(value).transform([](Expr bytes) { return OffsetBytes{bytes}; });
  std::optional<OffsetBytes> inner = offset_bytes_of(value.operand(0));
  if (!inner) return std::nullopt;
  const Expr zero = scalar_like(inner->bytes, static_cast<double>(inner->zero));
  inner->bytes =
      pads_with_zeros ? pad(inner->bytes, Pad(*border), zero) : make(producer->op, {inner->bytes});
  return inner;
}

std::optional<Expr> with_constant_weights(const Op& op, Expr x, Expr weights,
                                          const CompileOptions& options) {
  const std::optional<OffsetBytes> input = offset_bytes_of(x);
  const std::optional<FilterShape> filter = FilterShape::of(op, weights);
  if (!input || !filter) return std::nullopt;
  const bool is_signed = input->bytes.dtype() == DType::I8;
  const Int zero_point = input->zero + (is_signed ? kSignedZeroPoint : 0);
  const Ints values = weights.ints();
  const auto [least, most] = std::ranges::minmax(values);
  if (zero_point < 0 || zero_point > kUint8Max || least < -kUint8Max || most > kUint8Max)
    return std::nullopt;

  const Expr codes =
      is_signed ? cast(cast(input->bytes, DType::I32) + kSignedZeroPoint, DType::U8) : input->bytes;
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
