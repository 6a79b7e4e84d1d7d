#include "compiler/ir/expr.hpp"

#include <algorithm>

#include "compiler/ir/sizes.hpp"
#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

template <class List>
List elements_of(const Value& value) {
  using T = List::value_type;
  List elements(value.type.count().fixed());
  portable::Converter<T>(value.type.dtype)
      .load(value.constant->data(), 0, 1, std::ssize(elements), elements.data());
  return elements;
}

template <class T>
Expr constant_from(Graph& graph, const Type& type, std::span<const T> elements) {
  graph.count_folded(type.bytes());
  const auto data = std::make_shared<Buffer>(type.bytes());
  portable::Converter<T>(type.dtype).store(data->data(), 0, 1, type.count(), elements.data());
  return {graph, graph.add_constant(type, data)};
}

Exprs resolved(const Operand& a, const Operand& b) {
  const Expr model = a.expr ? *a.expr : b.expr.value();
  const auto tensor_of = [&](const Operand& operand) {
    if (operand.size) return size_scalar(model.graph(), *operand.size, model.dtype());
    return operand.expr ? *operand.expr : scalar_like(model, operand.number);
  };
  return {tensor_of(a), tensor_of(b)};
}

}  // namespace

Exprs Expr::operands() const {
  Exprs all;
  for (const ValueId input : producer()->inputs) all.emplace_back(*graph_, input);
  return all;
}

Ints Expr::ints() const { return elements_of<Ints>(value()); }
std::vector<double> Expr::doubles() const { return elements_of<std::vector<double>>(value()); }

std::optional<double> Expr::scalar() const {
  return is_constant() && count().is(1) ? std::optional(doubles()[0]) : std::nullopt;
}

std::optional<Expr> Expr::uniform() const {
  if (!is_constant() || !is_uniform(type().fixed(), *value().constant)) return std::nullopt;
  return slice(*this, {.start = Dims(rank()), .step = Dims(rank(), 1), .shape = Dims(rank(), 1)});
}

Exprs add_op(const Op& op, const Exprs& operands) {
  require(!operands.empty(), "it has no inputs");
  Graph& graph = operands[0].graph();
  if (const std::optional<Expr> sizes = fold_sizes(op, operands)) return {*sizes};
  ValueIds ids;
  for (const Expr operand : agreeing(op, operands)) ids.push_back(operand.id());
  Exprs results;
  for (const ValueId id : graph.add(op, ids)) results.emplace_back(graph, id);
  return results;
}

Expr constant(Graph& graph, const Type& type, std::span<const Int> elements) {
  return constant_from(graph, type, elements);
}
Expr constant(Graph& graph, const Type& type, std::span<const double> elements) {
  return constant_from(graph, type, elements);
}

Expr scalar_like(Expr model, double value) {
  return constant(model.graph(), {model.dtype(), {}}, std::span(&value, 1));
}

Expr apply(const Elementwise& op, Exprs operands) {
  Int rank = 0;
  for (const Expr operand : operands) rank = std::max(rank, operand.rank());
  for (Expr& operand : operands) operand = with_rank(operand, rank);
  return make(op, operands);
}

Expr cast(Expr x, DType dtype) {
  return x.dtype() == dtype ? x : apply({.function = Function::Cast, .dtype = dtype}, {x});
}

Expr binary(Function function, const Operand& a, const Operand& b) {
  return apply(function, resolved(a, b));
}

Expr select(Expr condition, const Operand& a, const Operand& b) {
  const Exprs choices = resolved(a, b);
  return apply(Function::Select, {condition, choices[0], choices[1]});
}

Expr reshape(Expr x, const Dims& shape) {
  if (x.shape() != shape && (x.shape().varies() || shape.varies())) {
    check_type({x.dtype(), shape});
    check_equal(x.graph(), x.count(), product(shape),
                text("cannot reshape {} to {}", x.shape(), shape));
  }
  return reshape_unchecked(x, shape);
}

Expr reshape_unchecked(Expr x, const Dims& shape) {
  if (x.shape() == shape) return x;
  return x.as<Reshape>() != nullptr ? reshape_unchecked(x.operand(0), shape)
                                    : make(Reshape{.shape = shape}, {x});
}

Expr transpose(Expr x, const Ints& order) {
  const Transpose op{.order = order};
  result_types(op, {{x.type()}});
  if (order == iota(x.rank())) return x;
  if (const auto* inner = x.as<Transpose>())
    return transpose(x.operand(0), permuted(inner->order, order));
  return make(op, {x});
}

Expr slice(Expr x, Slice op) {
  for (std::size_t dim = 0; dim < op.shape.size(); ++dim) {
    if (is_fixed_within(op.shape[dim], 1)) op.step[dim] = 1;
  }
  return op.shape == x.shape() && op.start.are_all(0) && op.step.are_all(1) ? x : make(op, {x});
}

Expr concat(Exprs parts, Int axis) {
  const Concat op{.axis = axis};
  if (!parts.empty()) parts = agreeing(op, std::move(parts));
  Vector<SymbolicType> types;
  for (const Expr part : parts) types.push_back(part.type());
  if (!result_types(op, types)[0].count().is(0))
    std::erase_if(parts, [](Expr part) { return part.is_empty(); });
  // Later passes look at a whole step for each of its operands, so a very wide one becomes a tree.
  constexpr Int kWidest = 128;
  while (std::ssize(parts) > kWidest) {
    Exprs runs;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = first + std::min(kWidest, parts.end() - first);
      runs.push_back(concat({std::exchange(first, last), last}, axis));
    }
    parts = std::move(runs);
  }
  return parts.size() == 1 ? parts[0] : make(op, parts);
}

Expr pad(Expr x, Pad op, std::optional<Expr> fill) {
  op.interior.resize(x.rank());
  if (op.before.are_all(0) && op.after.are_all(0) && Dims(op.interior).are_all(0)) return x;
  return op.mode == PadMode::Constant ? make(op, {x, fill ? *fill : scalar_like(x, 0)})
                                      : make(op, {x});
}

Expr reduce(Expr x, Reduction reduction, Ints axes) {
  std::ranges::sort(axes);
  std::erase_if(axes, [&](Int axis) { return x.shape()[axis].is(1); });
  return axes.empty() ? x : make(Reduce{.reduction = reduction, .axes = axes}, {x});
}

Expr with_rank(Expr x, Int rank) {
  require(x.rank() <= rank, "a tensor of rank {} does not broadcast to rank {}", x.rank(), rank);
  Dims shape(rank - x.rank(), 1);
  shape.append_range(x.shape());
  return reshape(x, shape);
}

Expr broadcast_to(Expr x, const Dims& shape) {
  const Expr ranked = with_rank(x, std::ssize(shape));
  Slice op{.start = Dims(shape.size()), .shape = shape};
  for (Int dim = 0; dim < ranked.rank(); ++dim) {
    const Dim extent = ranked.shape()[dim];
    if (extent != shape[dim] && !extent.is(1)) {
      check_equal(x.graph(), least_of(distance(extent, shape[dim]), distance(extent, 1)), 0,
                  text("cannot broadcast {} to {}", x.shape(), shape));
    }
    op.step.push_back(extent == shape[dim] && !extent.is(1) ? Dim(1) : is_positive(extent - 1));
  }
  return slice(ranked, op);
}

Expr slice_along(Expr x, Int axis, Dim start, Dim count, Dim step) {
  Slice op{.start = Dims(x.rank()), .step = Dims(x.rank(), 1), .shape = x.shape()};
  op.start[axis] = start;
  op.step[axis] = step;
  op.shape[axis] = count;
  return slice(x, op);
}

}  // namespace tfc
