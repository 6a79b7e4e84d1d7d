#include "compiler/streams/frame/time_axis.hpp"

#include <algorithm>

#include "compiler/streams/frame/byte_codes.hpp"

namespace tfc::streams {
namespace {

/// `x` with time in a dimension of its own, and that dimension.
std::pair<Expr, Int> apart(Expr x, TimeAxis time) {
  if (time.sequences == 1) return {x, time.axis};
  Dims shape = x.shape();
  shape[time.axis] = item_count(x, time);
  shape.insert(shape.begin() + time.axis, time.sequences);
  return {reshape_unchecked(x, shape), time.axis + 1};
}

/// The inverse of `apart`.
Expr merged(Expr x, TimeAxis time) {
  if (time.sequences == 1) return x;
  Dims shape = x.shape();
  shape.erase(shape.begin() + time.axis);
  shape[time.axis] *= time.sequences;
  return reshape_unchecked(x, shape);
}

Dim product_before(const Dims& shape, Int axis) { return product(std::span(shape).first(axis)); }

}  // namespace

Dims with_items(Dims shape, TimeAxis time, Dim count) {
  shape[time.axis] = count * time.sequences;
  return shape;
}

Expr zero_items(Expr x, TimeAxis time, Int count) {
  const Type type{x.dtype(), with_items(x.shape(), time, count).fixed()};
  x.graph().count_folded(type.bytes());
  const auto zeros = std::make_shared<Buffer>(type.bytes());
  std::fill_n(zeros->data(), type.bytes(), std::byte{0});
  return {x.graph(), x.graph().add_constant(type, zeros)};
}

Expr items_of(Expr x, TimeAxis time, Dim start, Dim count) {
  if (start.is(0) && count == item_count(x, time)) return x;
  return moved({x}, [&](const Exprs& parts) {
    const auto [whole, axis] = apart(parts[0], time);
    return merged(slice_along(whole, axis, start, count), time);
  });
}

Expr items_at(Expr x, TimeAxis time, Expr places) {
  return moved({x}, [&](const Exprs& parts) {
    const auto [whole, axis] = apart(parts[0], time);
    return merged(make(Gather{.axis = axis}, {whole, places}), time);
  });
}

Expr joined_items(const Exprs& parts, TimeAxis time) {
  if (parts.size() == 1) return parts[0];
  return moved(parts, [&](Exprs pieces) {
    const Int axis = apart(pieces[0], time).second;
    for (Expr& piece : pieces) piece = apart(piece, time).first;
    return merged(concat(pieces, axis), time);
  });
}

Expr items_where(Expr holds, Expr x, Expr other, TimeAxis time) {
  return moved({x, other}, [&](const Exprs& parts) {
    const auto [kept, axis] = apart(parts[0], time);
    const Expr rest = parts[1].count().is(1) ? reshape(parts[1], {}) : apart(parts[1], time).first;
    Dims along(kept.rank(), 1);
    along[axis] = holds.count();
    return merged(select(reshape_unchecked(holds, along), kept, rest), time);
  });
}

Expr time_first(Expr x, TimeAxis time) {
  const Dims& shape = x.shape();
  const Dims three = {product_before(shape, time.axis) * time.sequences, item_count(x, time),
                      product(std::span(shape).subspan(time.axis + 1))};
  if (three[0].is(1)) return reshape_unchecked(x, {three[1], 1, three[2]});
  return transpose(reshape_unchecked(x, three), {1, 0, 2});
}

Expr time_back(Expr x, const Dims& model, TimeAxis time) {
  return reshape_unchecked(x.shape()[1].is(1) ? x : transpose(x, {1, 0, 2}),
                           with_items(model, time, x.shape()[0]));
}

Expr first_numbers(Graph& graph, const Ints& numbers, Dim count, DType dtype) {
  return slice_along(constant(graph, {dtype, {std::ssize(numbers)}}, numbers), 0, 0, count);
}

std::optional<Int> kept_axis(const Graph& graph, const Node& node, Int operand, Int axis) {
  const Vector<SymbolicType> types = graph.types(node.inputs);
  const OperandAxis from{types, operand, axis};
  // The traits of these two speak only for the batch.
  if (node.op.is<Lrn>()) return from.kept_if(axis < from.last());
  if (const auto* resize = node.op.as<Resize>(); resize != nullptr && axis > 0) {
    const Dim result = graph.value(node.outputs[0]).type.shape[axis];
    return from.kept_if(resize->interpolation <= Interpolation::Bilinear && axis < from.last() &&
                        result == types[0].shape[axis]);
  }
  return node.op.traits().axis_after(node.op, from);
}

Op resized_to(const Op& op, const Dims& shape) {
  if (!op.is<Resize>()) return op;
  Resize resize = *op.as<Resize>();
  resize.height = shape[1];
  resize.width = shape[2];
  return resize;
}

std::optional<TimeAxis> reshaped_time(const Dims& before, TimeAxis time, const Dims& after,
                                      Int axis) {
  const Int sequences = product_before(before, time.axis).fixed() * time.sequences;
  const Int in_front = product_before(after, axis).fixed();
  if (in_front == 0 || sequences % in_front != 0) return std::nullopt;
  return TimeAxis{.axis = axis, .sequences = sequences / in_front};
}

}  // namespace tfc::streams
