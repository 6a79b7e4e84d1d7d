#include "compiler/ir/sizes.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Whether a check of `condition` runs wherever a new one would.
bool is_checked(Expr condition) {
  const Graph& graph = condition.graph();
  return std::ranges::any_of(condition.value().readers, [&](NodeId reader) {
    return reader != kNone && graph.node(reader).op.is<Check>() &&
           graph.node(reader).origin.guard == graph.origin().guard;
  });
}

void check_not_positive(Graph& graph, Dim excess, const std::string& message) {
  const Expr holds = size_scalar(graph, 1 - is_positive(excess), DType::Bool);
  if (!is_checked(holds)) add_op(Check{.message = message}, {holds});
}

/// The extent to which two broadcast, if they do.
Dim broadcast_extent(Dim a, Dim b) {
  if (a == b || b.is(1)) return a;
  if (a.is(1) || !b.varies()) return b;
  if (!may_equal(a, 1)) return a;
  if (!may_equal(b, 1)) return b;
  return greatest_of(a, b) * least_of(least_of(a, b), 1);
}

/// Broadcasts the first `dims` dimensions as far as only a run can tell how.
void broadcast_together(Exprs& operands, Int dims) {
  Dims common(dims, 1);
  for (const Expr operand : operands) {
    for (Int dim = 0; dim < dims; ++dim)
      common[dim] = broadcast_extent(common[dim], operand.shape()[dim]);
  }
  for (Expr& operand : operands) {
    Dims shape = operand.shape();
    for (Int dim = 0; dim < dims; ++dim)
      shape[dim] = shape[dim].varies() ? common[dim] : shape[dim];
    operand = broadcast_to(operand, shape);
  }
}

/// A dimension of one of an op's operands.
struct OperandExtent {
  Int operand;
  Int dim;
};

/// Gives them the extent of the first, or of one that is fixed.
void equate(Exprs& operands, const std::vector<OperandExtent>& dims) {
  const auto extent_of = [&](OperandExtent at) { return operands[at.operand].shape()[at.dim]; };
  const auto fixed =
      std::ranges::find_if(dims, [&](OperandExtent at) { return !extent_of(at).varies(); });
  const Dim extent = extent_of(fixed != dims.end() ? *fixed : dims[0]);
  for (const OperandExtent at : dims) {
    if (!extent_of(at).varies()) continue;
    Dims shape = operands[at.operand].shape();
    shape[at.dim] = extent;
    operands[at.operand] =
        conformed(operands[at.operand], shape, "the shapes of its operands do not fit each other");
  }
}

}  // namespace

Expr size_tensor(Graph& graph, const Type& type, const Dims& sizes) {
  if (!sizes.varies()) return constant(graph, type, sizes.fixed());
  if (is_float(type.dtype))
    return cast(size_tensor(graph, {DType::I64, type.shape}, sizes), type.dtype);
  return make(Sizes{.sizes = sizes}, {constant(graph, type, Ints(sizes.size()))});
}

std::optional<Dims> sizes_in(Expr x) {
  if (const auto* op = x.as<Sizes>()) return op->sizes;
  if (!is_integer(x.dtype()) && x.dtype() != DType::Bool) return std::nullopt;
  if (x.is_empty()) return Dims();
  if (!x.is_constant()) return std::nullopt;
  Ints numbers = x.ints();
  for (Int& number : numbers) number = std::clamp(number, -kMaxElements - 1, kMaxElements + 1);
  return numbers;
}

std::optional<Dim> size_in(Expr x) {
  if (!x.count().is(1)) return std::nullopt;
  return sizes_in(x).transform([](const Dims& sizes) { return sizes[0]; });
}

void check_at_most(Graph& graph, Dim a, Dim b, const std::string& message) {
  require(may_be_at_most(a, b), "{}", message);
  if (!is_at_most(a, b)) check_not_positive(graph, a - b, message);
}

void check_equal(Graph& graph, Dim a, Dim b, const std::string& message) {
  require(may_equal(a, b), "{}", message);
  if (a != b) check_not_positive(graph, distance(a, b), message);
}

Expr conformed(Expr x, const Dims& shape, const std::string& message) {
  require(x.rank() == std::ssize(shape), "{}", message);
  for (const auto [has, wanted] : std::views::zip(x.shape(), shape))
    check_equal(x.graph(), has, wanted, message);
  return slice(x, {.start = Dims(x.rank()), .step = Dims(x.rank(), 1), .shape = shape});
}

Exprs agreeing(const Op& op, Exprs operands) {
  const Int rank = operands[0].rank();
  const auto has_rank = [&](Expr operand) { return operand.rank() == rank; };
  if (std::ranges::none_of(operands, [](Expr operand) { return operand.shape().varies(); }))
    return operands;
  // The shape rules refuse what does not fit here.
  const bool are_ranks_equal = std::ranges::all_of(operands, has_rank);
  if (op.is<Elementwise>() && are_ranks_equal) broadcast_together(operands, rank);
  if (op.is<MatMul>() && are_ranks_equal && rank >= 2) {
    broadcast_together(operands, rank - 2);
    equate(operands, {{0, rank - 1}, {1, rank - 2}});
  }
  for (Int dim = 0; op.is<Concat>() && are_ranks_equal && dim < rank; ++dim) {
    std::vector<OperandExtent> dims;
    for (const Int part : iota(std::ssize(operands))) dims.push_back({part, dim});
    if (dim != op.as<Concat>()->axis) equate(operands, dims);
  }
  if (const auto* gather = op.as<Gather>()) {
    for (Int dim = 0; dim < std::min({gather->batch_dims, rank, operands[1].rank()}); ++dim)
      equate(operands, {{0, dim}, {1, dim}});
  }
  return operands;
}

}  // namespace tfc
