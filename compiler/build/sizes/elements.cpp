#include "compiler/build/sizes/elements.hpp"

#include <algorithm>
#include <map>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// How many ops deep an element is traced. A sum has two operands, so the work may double with
/// each.
constexpr Int kDepth = 10;

Ints position_of(Int index, const Shape& shape) {
  Ints position(shape.size());
  for (Int dim = std::ssize(shape) - 1; dim >= 0; index /= shape[dim--])
    position[dim] = index % shape[dim];
  return position;
}

/// A dimension of extent 1 broadcasts.
Int index_of(const Ints& position, const Shape& shape) {
  Int index = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    index = index * shape[dim] + position[dim] % shape[dim];
  return index;
}

/// Element `index` of `x` in row-major order, traced through the ops that built it.
Expr element_of(Expr x, Int index, Int depth) {
  const auto is_fixed = [](Expr operand) { return !operand.shape().varies(); };
  const auto picked = [&] {
    return reshape(slice_along(reshape(x, {x.count()}), 0, index, 1), {});
  };
  if (depth == 0 || x.producer() == nullptr || !std::ranges::all_of(x.operands(), is_fixed))
    return picked();
  Ints position = position_of(index, x.shape().fixed());
  const auto element_in = [&](Expr operand) {
    return element_of(operand, index_of(position, operand.shape().fixed()), depth - 1);
  };
  if (x.as<Reshape>() != nullptr) return element_of(x.operand(0), index, depth);
  if (const auto* op = x.as<Concat>()) {
    for (const Expr part : x.operands()) {
      if (position[op->axis] < part.shape()[op->axis].fixed()) return element_in(part);
      position[op->axis] -= part.shape()[op->axis].fixed();
    }
  }
  if (const auto* op = x.as<Slice>(); op != nullptr && !x.producer()->op.sizes().varies()) {
    for (Int dim = 0; dim < x.rank(); ++dim)
      position[dim] = (op->start[dim] + position[dim] * op->step[dim]).fixed();
    return element_in(x.operand(0));
  }
  if (x.as<Gather>() != nullptr && x.operand(0).rank() == 1 && x.operand(1).is_constant()) {
    const Int source = x.operand(1).ints()[index];
    if (0 <= source && source < x.operand(0).count().fixed())
      return element_of(x.operand(0), source, depth - 1);
  }
  if (x.as<Elementwise>() == nullptr || x.rank() == 0) return picked();
  Exprs operands = x.operands();
  std::ranges::transform(operands, operands.begin(), element_in);
  return make(x.producer()->op, operands);
}

/// A sum of multiples of values, and a size. Its arithmetic on values wraps, like that of the run.
struct LinearSum {
  /// kNone stands for the number 1.
  std::map<ValueId, std::uint64_t> factors;
  Dim size;

  void add(Expr x, std::uint64_t factor, Int depth) {
    constexpr Interval kFactorsOfSizes{.begin = -1024, .end = 1025};
    const auto number = [](Expr known) { return static_cast<std::uint64_t>(known.ints()[0]); };
    const auto follow = [&](Int operand, std::uint64_t times) {
      add(x.operand(operand), times, depth - 1);
    };
    if (x.is_constant()) {
      factors[kNone] += factor * number(x);
    } else if (x.as<Sizes>() != nullptr && kFactorsOfSizes.contains(static_cast<Int>(factor))) {
      size += x.as<Sizes>()->sizes[0] * static_cast<Int>(factor);
    } else if (x.as<Reshape>() != nullptr || widens(x)) {
      add(x.operand(0), factor, depth);
    } else if (depth > 0 && (x.is(Function::Add) || x.is(Function::Sub))) {
      follow(0, factor);
      follow(1, x.is(Function::Add) ? factor : -factor);
    } else if (depth > 0 && x.is(Function::Mul) &&
               (x.operand(0).is_constant() || x.operand(1).is_constant())) {
      const Int known = x.operand(0).is_constant() ? 0 : 1;
      follow(1 - known, factor * number(x.operand(known)));
    } else {
      factors[x.id()] += factor;
    }
  }
};

}  // namespace

bool widens(Expr x) {
  return x.is(Function::Cast) && is_signed_integer(x.operand(0).dtype()) &&
         is_signed_integer(x.dtype()) && size_of(x.operand(0).dtype()) <= size_of(x.dtype());
}

Exprs elements_of(Expr x) {
  constexpr Int kMostElements = 62;
  require(is_integer(x.dtype()) && is_fixed_within(x.count(), kMostElements),
          "a shape or a position must be a few integers, not {}", to_string(x.type()));
  Exprs elements;
  for (Int i = 0; i < x.count().fixed(); ++i)
    elements.push_back(cast(element_of(x, i, kDepth), DType::I64));
  return elements;
}

std::optional<Dim> known_distance(Expr begin, Expr end) {
  LinearSum sum;
  sum.add(end, 1, kDepth);
  sum.add(begin, UINT64_MAX, kDepth);
  const auto number = static_cast<Int>(sum.factors[kNone]);
  std::erase_if(sum.factors,
                [](const auto& term) { return term.first == kNone || term.second == 0; });
  const bool is_moderate = -kMaxElements <= number && number <= kMaxElements;
  return sum.factors.empty() && is_moderate ? std::optional(sum.size + number) : std::nullopt;
}

std::optional<Dim> size_limiting(Expr x, const SizeFacts& facts) {
  constexpr Int kLargestFactor = Int{1} << 20;
  LinearSum sum;
  sum.add(x, 1, kDepth);
  for (const auto& [value, wrapped] : sum.factors) {
    const auto factor = static_cast<Int>(wrapped);
    const std::optional<Dim> limit = value == kNone ? 1 : facts.given_limit(value);
    if (!limit || factor > kLargestFactor || factor < (value == kNone ? -kLargestFactor : 0))
      return std::nullopt;
    sum.size += *limit * factor;
  }
  return sum.size;
}

}  // namespace tfc
