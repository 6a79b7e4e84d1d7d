// Softmax(x)  →  e / sum(e), where e = Exp(x - max(x))
//
// The softmax kernel's vectors run along each row. Where rows are very short, or x is a view whose
// rows lie across memory, these ops run along the pixels instead.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kLongestShortRow = 8;
constexpr Int kFewestRows = 1024;

/// Of `planes` together, and along `axis` of each.
Exprs softmax_of(const Softmax& op, Exprs planes, Int axis) {
  const auto folded = [&](const Exprs& terms, Reduction reduction, Function function) {
    return reduce(
        std::ranges::fold_left_first(terms, [&](Expr a, Expr b) { return binary(function, a, b); })
            .value(),
        reduction, {axis});
  };
  const Expr greatest = folded(planes, Reduction::Max, Function::Maximum);
  Exprs powers;
  for (Expr& plane : planes) {
    plane = plane - greatest;
    powers.push_back(apply(Function::Exp, {plane}));
  }
  const Expr sum = folded(powers, Reduction::Sum, Function::Add);
  if (op.log) {
    const Expr logarithm = apply(Function::Log, {sum});
    for (Expr& plane : planes) plane = plane - logarithm;
    return planes;
  }
  for (Expr& power : powers) power = power / sum;
  return powers;
}

}  // namespace

std::optional<Expr> spell_out_softmax(Expr value) {
  const auto* op = value.as<Softmax>();
  if (op == nullptr || value.dtype() != DType::F32 || value.is_empty()) return std::nullopt;
  const Softmax softmax = *op;
  const Expr x = value.operand(0);
  const Int last = x.rank() - 1;
  const Dim length = x.shape()[last];
  if (product(std::span(x.shape()).first(last)).typical() < kFewestRows) return std::nullopt;
  if (const auto* view = x.as<Transpose>();
      view != nullptr && view->order[last] != last &&
      !is_fixed_within(x.operand(0).shape()[last], kLongestShortRow)) {
    const Ints order = view->order;
    return transpose(softmax_of(softmax, {x.operand(0)}, order[last])[0], order);
  }
  if (!is_fixed_within(length, kLongestShortRow)) return std::nullopt;
  Exprs planes;
  for (Int i = 0; i < length.fixed(); ++i) planes.push_back(slice_along(x, last, i, 1));
  return concat(softmax_of(softmax, planes, last), last);
}

}  // namespace tfc
