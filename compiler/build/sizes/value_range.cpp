#include "compiler/build/sizes/value_range.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>

#include "compiler/build/sizes/elements.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

using enum Function;

ValueRange range_of_size(Dim size) {
  return {static_cast<double>(size.least()), static_cast<double>(size.most())};
}

ValueRange range_of_dtype(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (!is_integer(dtype)) return {};
  const double count = std::ldexp(1, static_cast<int>(8 * size_of(dtype)));
  return is_signed_integer(dtype) ? ValueRange{-count / 2, count / 2 - 1}
                                  : ValueRange{0, count - 1};
}

ValueRange spanning(std::span<const double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most};
}

ValueRange united(ValueRange a, ValueRange b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

/// For a function that rises or falls with each operand.
ValueRange at_corners(ValueRange a, ValueRange b, double (*function)(double, double)) {
  return spanning(std::array{function(a.least, b.least), function(a.least, b.most),
                             function(a.most, b.least), function(a.most, b.most)});
}

ValueRange rising(ValueRange x, double (*function)(double)) {
  return {function(x.least), function(x.most)};
}

ValueRange sum(ValueRange a, ValueRange b) {
  return spanning(std::array{a.least + b.least, a.most + b.most});
}

ValueRange times(ValueRange a, ValueRange b) {
  return at_corners(a, b, [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; });
}

ValueRange quotient(ValueRange a, ValueRange b) {
  if (b.least <= 0 && b.most >= 0) return {};
  return at_corners(a, b, [](double x, double y) { return x / y; });
}

ValueRange of_function(Function function, const std::vector<ValueRange>& x) {
  const ValueRange first = x.front();
  const ValueRange last = x.back();
  switch (function) {
    case Cast: return first;
    case Neg: return {-first.most, -first.least};
    case Abs: return {0, std::max(-first.least, first.most)};
    case Floor: return rising(first, std::floor);
    case Ceil: return rising(first, std::ceil);
    case Round: return rising(first, std::nearbyint);
    case Exp: return rising(first, std::exp);
    case Sqrt: return {0, std::sqrt(std::max(first.most, 0.0))};
    case Relu: return {0, std::max(first.most, 0.0)};
    case Relu6: return {0, 6};
    case Sigmoid: return {0, 1};
    case Sign:
    case Tanh: return {-1, 1};
    case Add: return sum(first, last);
    case Sub: return sum(first, {-last.most, -last.least});
    case Square:
    case Mul: return times(first, last);
    case Div: return quotient(first, last);
    case FloorDiv: return rising(quotient(first, last), std::floor);
    case Mod:
      return last.least < 0 ? ValueRange()
                            : ValueRange{first.least < 0 ? -last.most : 0, last.most};
    case FloorMod: return last.least < 0 ? ValueRange() : ValueRange{0, last.most};
    case Minimum: return {std::min(first.least, last.least), std::min(first.most, last.most)};
    case Maximum: return {std::max(first.least, last.least), std::max(first.most, last.most)};
    case Select: return united(x[1], last);
    default: return {};
  }
}

/// As a tensor of `dtype` holds it: floats round, and integers are cut off or wrap around.
ValueRange stored_as(DType dtype, ValueRange range) {
  if (is_float(dtype)) {
    const double rounding = size_of(dtype) < 4 ? 0x1p-7 : 0x1p-22;
    return {range.least - std::abs(range.least) * rounding,
            range.most + std::abs(range.most) * rounding};
  }
  const ValueRange all = range_of_dtype(dtype);
  if (dtype == DType::Bool) return all;
  // A size is not taken to wrap around where it only leaves the range at one end.
  return {std::clamp(std::trunc(range.least), all.least, all.most),
          std::clamp(std::trunc(range.most), all.least, all.most)};
}

class RangeAnalysis {
 public:
  /// The sizes in `narrowed` are taken to lie in the ranges that it has for them.
  RangeAnalysis(const Scope& scope, const DimMap<ValueRange>& narrowed)
      : scope_(&scope), narrowed_(&narrowed) {}

  ValueRange of(Expr x, Int depth = 0) {
    constexpr Int kDeepest = 64;
    if (const auto known = ranges_.find(x.id()); known != ranges_.end()) return known->second;
    if (depth == kDeepest || x.is_empty()) return range_of_dtype(x.dtype());
    has_floats_ |= is_float(x.dtype());
    return ranges_[x.id()] = stored_as(x.dtype(), computed(x, depth));
  }

  /// The sizes that it has met, if floats are computed from them.
  Dims sizes_behind_floats() const { return has_floats_ ? varying_among(sizes_) : Dims(); }

 private:
  ValueRange of_sizes(const Dims& sizes) {
    ValueRange range{kInfinity, -kInfinity};
    for (const Dim size : sizes) {
      sizes_.push_back(size);
      range = united(range, narrowed_->contains(size) ? narrowed_->at(size) : range_of_size(size));
    }
    return range;
  }

  ValueRange computed(Expr x, Int depth) {
    if (x.is_constant()) return x.dtype() == DType::C64 ? ValueRange() : spanning(x.doubles());
    if (const std::optional<ValueRange> given = scope_->sizes().given_range(x)) return *given;
    if (x.producer() == nullptr) {
      const std::optional<Expr> outside = scope_->captures().operand_for(x);
      return outside ? range_of(*scope_->outer(), *outside) : ValueRange();
    }
    const Op& op = x.producer()->op;
    const auto operand = [&](Int index) { return of(x.operand(index), depth + 1); };
    const auto up_to = [&](Dim most) { return ValueRange{0, range_of_size(most).most}; };
    if (const auto* sizes = op.as<Sizes>()) return of_sizes(sizes->sizes);
    if (op.is<Find>()) return up_to(x.operand(0).count() - x.rank());
    if (op.is<Sort>()) return up_to(x.operand(0).shape().back() - 1);
    if (op.is<Suppress>() && is_integer(x.dtype()))
      return united({-1, -1}, up_to(x.operand(1).shape().back() - 1));
    if (op.is<Gather>()) return operand(0);
    if (const auto* scatter = op.as<Scatter>()) {
      if (scatter->update == Update::Multiply) return {};
      if (scatter->update != Update::Add) return united(operand(0), operand(2));
      return sum(operand(0), times(up_to(x.operand(1).count()), operand(2)));
    }
    if (op.is<Reduce>() || op.is<Scan>()) {
      const Reduction reduction =
          op.is<Scan>() ? op.as<Scan>()->reduction : op.as<Reduce>()->reduction;
      if (reduction == Reduction::Product) return {};
      if (reduction != Reduction::Sum) return operand(0);
      const Dims& shape = x.operand(0).shape();
      const Dim terms =
          op.is<Scan>() ? shape.back() : product(permuted(shape, op.as<Reduce>()->axes));
      return times(up_to(terms), operand(0));
    }
    const bool moves = op.moves_elements();
    if (!moves && !op.is<Elementwise>()) return {};
    std::vector<ValueRange> operands;
    for (const Expr each : x.operands()) operands.push_back(of(each, depth + 1));
    return moves ? std::ranges::fold_left_first(operands, united).value()
                 : of_function(op.as<Elementwise>()->function, operands);
  }

  const Scope* scope_;
  const DimMap<ValueRange>* narrowed_;
  std::map<ValueId, ValueRange> ranges_;
  Dims sizes_;
  bool has_floats_ = false;
};

/// The range of `size` in pieces, of which each ends a few percent above its start.
std::vector<ValueRange> pieces_of(Dim size) {
  constexpr double kRatio = 1.06;
  const ValueRange whole = range_of_size(size);
  std::vector<ValueRange> pieces;
  while (pieces.empty() || pieces.back().most < whole.most) {
    const double least = pieces.empty() ? whole.least : pieces.back().most + 1;
    pieces.push_back({least, least < 0 ? -1 : std::min(std::floor(least * kRatio), whole.most)});
  }
  return pieces;
}

}  // namespace

void learn_from_assertion(Scope& scope, Expr condition) {
  const auto plain = [](Expr x) {
    while (x.as<Reshape>() != nullptr || widens(x)) x = x.operand(0);
    return x;
  };
  const Expr test = plain(condition);
  if (!test.is(Equal) || !test.count().is(1) || !is_integer(test.operand(0).dtype())) return;
  for (const Int side : {0, 1}) {
    const Expr element = plain(test.operand(side));
    const std::optional<Dim> total = size_in(plain(test.operand(1 - side)));
    const auto* slice = element.as<Slice>();
    if (slice == nullptr || element.rank() != 1 || !total || total->is(0)) continue;
    if (const Expr ends = element.operand(0); slice->start[0] + 1 == ends.count())
      scope.sizes().give_range(ends, {0, static_cast<double>(total->most())});
  }
}

ValueRange range_of(const Scope& scope, Expr x) {
  const DimMap<ValueRange> none;
  RangeAnalysis whole(scope, none);
  const ValueRange rough = whole.of(x);
  const Dims sizes = whole.sizes_behind_floats();
  if (sizes.empty() || sizes.size() > 2 || !x.count().is(1)) return rough;
  // In height * (640 / max(height, width)), ranges alone miss that the heights cancel.
  ValueRange range{kInfinity, -kInfinity};
  const std::vector<ValueRange> others =
      sizes.size() == 2 ? pieces_of(sizes[1]) : std::vector<ValueRange>(1);
  for (const auto [first, second] : std::views::cartesian_product(pieces_of(sizes[0]), others)) {
    const DimMap<ValueRange> narrowed = {{sizes.front(), first}, {sizes.back(), second}};
    range = united(range, RangeAnalysis(scope, narrowed).of(x));
  }
  return range;
}

}  // namespace tfc
