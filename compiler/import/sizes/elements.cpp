#include "compiler/import/sizes/elements.hpp"

#include "compiler/import/lowering/formulas.hpp"

namespace tfc::tf {
namespace {

/// How many ops deep a bound is traced. A sum has two operands, so the work may double with each.
constexpr Int kDepth = 10;

bool widens(Expr x) {
  return x.is(Function::Cast) && is_signed_integer(x.operand(0).dtype()) &&
         is_signed_integer(x.dtype()) && size_of(x.operand(0).dtype()) <= size_of(x.dtype());
}

/// Element `index` of `x` in row-major order, traced through the ops that built the vector.
Expr element_of(Expr x, Int index, Int depth) {
  if (depth > 0 && x.count() > 1) {
    if (x.as<Reshape>() != nullptr) return element_of(x.operand(0), index, depth - 1);
    if (x.as<Concat>() != nullptr && x.rank() == 1) {
      for (const Expr part : x.operands()) {
        if (index < part.count()) return element_of(part, index, depth - 1);
        index -= part.count();
      }
    }
    if (x.rank() == 1 &&
        (widens(x) || x.is(Function::Add) || x.is(Function::Sub) || x.is(Function::Mul))) {
      Exprs operands = x.operands();
      for (Expr& operand : operands)
        operand = element_of(operand, operand.count() > 1 ? index : 0, depth - 1);
      return make(x.producer()->op, operands);
    }
  }
  return reshape(slice_along(flattened(x), 0, index, 1), {});
}

/// Adds `factor * x` to a sum of multiples of values, in which kNone stands for the number 1. Its
/// arithmetic wraps, like that of the run.
void add_terms(Expr x, std::uint64_t factor, Int depth, std::map<ValueId, std::uint64_t>& sum) {
  const auto number = [](Expr known) { return static_cast<std::uint64_t>(known.ints()[0]); };
  const auto follow = [&](Int operand, std::uint64_t times) {
    add_terms(x.operand(operand), times, depth - 1, sum);
  };
  if (x.is_constant()) {
    sum[kNone] += factor * number(x);
  } else if (x.as<Reshape>() != nullptr || widens(x)) {
    add_terms(x.operand(0), factor, depth, sum);
  } else if (depth > 0 && (x.is(Function::Add) || x.is(Function::Sub))) {
    follow(0, factor);
    follow(1, x.is(Function::Add) ? factor : -factor);
  } else if (depth > 0 && x.is(Function::Mul) &&
             (x.operand(0).is_constant() || x.operand(1).is_constant())) {
    const Int known = x.operand(0).is_constant() ? 0 : 1;
    follow(1 - known, factor * number(x.operand(known)));
  } else {
    sum[x.id()] += factor;
  }
}

}  // namespace

Exprs bounds_at(NodeContext& node, Int index) {
  constexpr Int kMostBounds = 62;
  const Expr vector = node.input(index);
  require(is_integer(vector.dtype()) && vector.count() <= kMostBounds,
          "input {} must hold a few integers", index);
  Exprs bounds;
  for (Int i = 0; i < vector.count(); ++i)
    bounds.push_back(cast(element_of(vector, i, kDepth), DType::I64));
  return bounds;
}

std::optional<Int> fixed_distance(Expr begin, Expr end) {
  std::map<ValueId, std::uint64_t> sum;
  add_terms(end, 1, kDepth, sum);
  add_terms(begin, UINT64_MAX, kDepth, sum);
  const auto distance = static_cast<Int>(sum[kNone]);
  std::erase_if(sum, [](const auto& term) { return term.first == kNone || term.second == 0; });
  return sum.empty() ? std::optional(distance) : std::nullopt;
}

}  // namespace tfc::tf
