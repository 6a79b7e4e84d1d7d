#include "compiler/precision/affine.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

using enum Function;

/// The finite value for each channel of `x`, if `constant` has the same in all pixels.
std::optional<Reals> channel_values(Expr constant, Expr x) {
  const bool is_a_row =
      constant.rank() < 3 || constant.count() == product(std::span(constant.shape()).last(2));
  if (!constant.is_constant() || !is_a_row || constant.is_empty()) return std::nullopt;
  Reals values = constant.doubles();
  const Int period = channels_of(constant.shape());
  if (!std::equal(values.begin() + period, values.end(), values.begin()) ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return std::nullopt;
  values.resize(period);
  values.resize(channels_of(x.shape()), values[0]);
  return values;
}

/// Passes over the op that makes the base, if that scales or shifts.
bool extend(Affine& affine) {
  const Expr value = affine.base;
  if (!value.is(Add) && !value.is(Sub) && !value.is(Mul) && !value.is(Div)) return false;
  const Function function = value.as<Elementwise>()->function;
  const Int side = value.operand(0).is_constant() && (function == Add || function == Mul) ? 1 : 0;
  const Expr base = value.operand(side);
  const std::optional<Reals> values = channel_values(value.operand(1 - side), value);
  if (!values || base.shape() != value.shape() ||
      (function == Div && std::ranges::contains(*values, 0)))
    return false;
  for (std::size_t c = 0; c < values->size(); ++c) {
    const double constant = (*values)[c];
    if (function == Mul || function == Div) {
      affine.scales[c] *= function == Mul ? constant : 1 / constant;
    } else {
      affine.offsets[c] += affine.scales[c] * (function == Add ? constant : -constant);
    }
  }
  affine.base = base;
  affine.links.push_back(function);
  return true;
}

}  // namespace

Expr channel_constant(Graph& graph, const Reals& values) {
  if (std::ranges::count(values, values[0]) == std::ssize(values))
    return constant(graph, {DType::F32, {}}, std::span(values).first(1));
  return constant(graph, {DType::F32, {std::ssize(values)}}, values);
}

Affine Affine::of(Expr value, bool is_private) {
  Affine affine{.base = value,
                .scales = Reals(channels_of(value.shape()), 1),
                .offsets = Reals(channels_of(value.shape()))};
  while (value.dtype() == DType::F32 &&
         (!is_private || affine.links.empty() || affine.base.has_one_reader()) && extend(affine)) {
  }
  return affine;
}

Expr Affine::value() const {
  const Expr scaled = scales_at_all() ? base * channel_constant(base.graph(), scales) : base;
  return shifts_at_all() ? scaled + channel_constant(base.graph(), offsets) : scaled;
}

bool Affine::is_simplest() const {
  std::vector<Function> fewest;
  if (shifts_at_all()) fewest.push_back(Add);
  if (scales_at_all()) fewest.push_back(Mul);
  return links == fewest;
}

bool Affine::scales_at_all() const { return std::ranges::count(scales, 1) < std::ssize(scales); }
bool Affine::shifts_at_all() const { return std::ranges::count(offsets, 0) < std::ssize(offsets); }
bool Affine::keeps_order() const { return !scales.empty() && std::ranges::min(scales) > 0; }

}  // namespace tfc
