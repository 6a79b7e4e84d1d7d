// Constant folding for shape arithmetic: ops on tensors of sizes give tensors of sizes. Bools are
// the sizes 0 and 1.

#include <algorithm>
#include <ranges>

#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

constexpr Int kMostElements = 1024;

/// Whether the run would hold it without wrapping around.
bool fits(Dim size, DType dtype) {
  if (dtype == DType::Bool) return true;
  const Int bits = std::min<Int>(8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0), 40);
  const Int limit = Int{1} << bits;
  return size.most() < limit && is_at_most(is_signed_integer(dtype) ? -limit : 0, size);
}

std::optional<Dim> function_of(const Elementwise& op, const Dims& x) {
  using enum Function;
  const bool divides_up = x.size() == 2 && is_at_most(1, x[1]);
  const bool truncates_down = divides_up && is_at_most(0, x[0]);
  const auto only_if = [](bool holds, const auto& formula) {
    return holds ? std::optional<Dim>(formula()) : std::nullopt;
  };
  switch (op.function) {
    case Cast: return op.dtype == DType::Bool ? is_positive(distance(x[0], 0)) : x[0];
    case Neg: return -x[0];
    case Abs: return distance(x[0], 0);
    case Square: return x[0] * x[0];
    case Relu: return greatest_of(x[0], 0);
    case Not: return 1 - x[0];
    case Add: return x[0] + x[1];
    case Sub: return x[0] - x[1];
    case Mul: return x[0] * x[1];
    case FloorDiv: return only_if(divides_up, [&] { return x[0] / x[1]; });
    case Div: return only_if(truncates_down, [&] { return x[0] / x[1]; });
    case FloorMod: return only_if(divides_up, [&] { return x[0] % x[1]; });
    case Mod: return only_if(truncates_down, [&] { return x[0] % x[1]; });
    case And:
    case Minimum: return least_of(x[0], x[1]);
    case Or:
    case Maximum: return greatest_of(x[0], x[1]);
    case Less: return is_positive(x[1] - x[0]);
    case LessEqual: return 1 - is_positive(x[0] - x[1]);
    case NotEqual: return is_positive(distance(x[0], x[1]));
    case Equal: return 1 - is_positive(distance(x[0], x[1]));
    case Select: return x[2] + x[0] * (x[1] - x[2]);
    default: return std::nullopt;
  }
}

/// The element of `part` that element `index` of `whole` meets when `part` is broadcast.
Int broadcast_index(Int index, const Shape& whole, const Shape& part) {
  Int result = 0;
  for (Int dim = std::ssize(whole) - 1, stride = 1; dim >= 0; index /= whole[dim--]) {
    result += index % whole[dim] % part[dim] * stride;
    stride *= part[dim];
  }
  return result;
}

std::optional<Dims> mapped(const Elementwise& op, const Exprs& operands, const Shape& shape) {
  std::vector<Dims> elements;
  for (const Expr operand : operands) elements.push_back(sizes_in(operand).value());
  Dims results;
  for (Int index = 0; index < product(shape); ++index) {
    Dims x;
    for (const auto& [operand, sizes] : std::views::zip(operands, elements))
      x.emplace_back(sizes[broadcast_index(index, shape, operand.shape().fixed())]);
    const std::optional<Dim> result = function_of(op, x);
    if (!result) return std::nullopt;
    results.push_back(*result);
  }
  return results;
}

std::optional<Dims> reduced(Reduction reduction, Expr operand, const Shape& shape) {
  if (reduction == Reduction::Mean) return std::nullopt;
  const SizeKind kind = reduction == Reduction::Sum       ? SizeKind::Sum
                        : reduction == Reduction::Product ? SizeKind::Product
                        : reduction == Reduction::Min     ? SizeKind::Least
                                                          : SizeKind::Greatest;
  std::map<Int, Dim> totals;
  for (Int index = 0; const Dim size : sizes_in(operand).value()) {
    const auto [total, is_new] =
        totals.emplace(broadcast_index(index++, operand.shape().fixed(), shape), size);
    if (!is_new) total->second = Dim::combine(kind, total->second, size);
  }
  return Dims(std::from_range, std::views::values(totals));
}

/// The op's own kernel moves the sizes' places in a list of them all.
std::optional<Dims> moved(const Op& op, const Exprs& operands) {
  const bool takes_indices = op.is<Gather>() || op.is<Scatter>();
  if (op.is<Bitcast>() || (takes_indices && !operands[1].is_constant())) return std::nullopt;
  Graph scratch = operands[0].graph().new_body();
  Dims all;
  Exprs stand_ins;
  for (const Expr operand : operands) {
    const Dims sizes = sizes_in(operand).value();
    Ints places = iota(std::ssize(sizes));
    for (Int& place : places) place += std::ssize(all);
    all.append_range(sizes);
    const bool holds_indices = takes_indices && stand_ins.size() == 1;
    stand_ins.push_back(constant(scratch, {DType::I64, operand.shape().fixed()},
                                 holds_indices ? sizes.fixed() : places));
  }
  const Expr result = make(op, stand_ins);
  return result.is_constant() ? std::optional(permuted(all, result.ints())) : std::nullopt;
}

bool holds_few_sizes(Expr x) {
  if (x.shape().varies() || x.count().fixed() > kMostElements) return false;
  return sizes_in(x).transform([](const Dims& sizes) {
    return std::ranges::all_of(sizes, [](Dim size) { return fits(size, DType::I64); });
  }) == true;
}

}  // namespace

std::optional<Expr> fold_sizes(const Op& op, const Exprs& operands) {
  if (std::ranges::none_of(operands, [](Expr x) { return x.as<Sizes>() != nullptr; }) ||
      op.sizes().varies() || !std::ranges::all_of(operands, holds_few_sizes))
    return std::nullopt;
  Vector<SymbolicType> types;
  for (const Expr operand : operands) types.push_back(operand.type());
  const Vector<SymbolicType> results = result_types(op, types);
  if (results.size() != 1 || results[0].count().fixed() > kMostElements) return std::nullopt;
  const auto [dtype, shape] = results[0].fixed();
  if (!is_integer(dtype) && dtype != DType::Bool) return std::nullopt;

  std::optional<Dims> sizes;
  if (const auto* elementwise = op.as<Elementwise>()) sizes = mapped(*elementwise, operands, shape);
  if (const auto* reduce = op.as<Reduce>()) sizes = reduced(reduce->reduction, operands[0], shape);
  if (op.only_moves_data()) sizes = moved(op, operands);
  if (!sizes ||
      !std::ranges::all_of(*sizes, [&](Dim size) { return fits(size, results[0].dtype); }))
    return std::nullopt;
  return size_tensor(operands[0].graph(), {dtype, shape}, *sizes);
}

}  // namespace tfc
