#include "compiler/build/sizes/value_range.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/range_arithmetic.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

enum class Certainty : std::uint8_t { kProved, kLikely };

ValueRange searched_range(const Scope& scope, Expr x, Certainty certainty);

/// An input of which the model takes both x[:-1] and x[1:] is likely to split another into rows.
std::optional<ValueRange> range_as_row_splits(Expr input) {
  const Graph& graph = input.graph();
  // Any pair that is taken apart, such as a shape, would look so.
  if (input.rank() != 1 || input.count().most() <= 2 || !is_signed_integer(input.dtype()))
    return std::nullopt;
  const auto drops_one = [&](NodeId reader) {
    const auto* slice = reader != kNone ? graph.node(reader).op.as<Slice>() : nullptr;
    return slice != nullptr && slice->shape[0] + 1 == input.count();
  };
  if (std::ranges::count_if(input.value().readers, drops_one) < 2) return std::nullopt;
  std::optional<ValueRange> range;
  for (const NamedValue& other : graph.inputs()) {
    const Dims& shape = graph.value(other.value).type.shape;
    if (other.value == input.id() || shape.empty()) continue;
    range = {0, std::max(range ? range->most : 0, static_cast<double>(shape[0].most()))};
  }
  return range;
}

/// Works out the ranges of values in one box.
class RangeAnalysis {
 public:
  /// `captured` keeps the ranges of the values from outside the scope, for all boxes.
  RangeAnalysis(const Scope& scope, Certainty certainty, const Box& box,
                std::map<ValueId, ValueRange>& captured)
      : scope_(&scope), certainty_(certainty), box_(&box), captured_(&captured) {}

  ValueRange of(Expr x, Int depth = 0) {
    return std::ranges::fold_left_first(of_elements(x, depth), ranged::united).value();
  }

  /// The symbols of the sizes that it has met, if floats are computed from them.
  Dims symbols_behind_floats() const { return has_floats_ ? varying_among(symbols_) : Dims(); }

 private:
  /// One for each element of a short vector, as of a shape, and else one for all.
  using Ranges = std::vector<ValueRange>;

  const Ranges& of_elements(Expr x, Int depth) {
    constexpr Int kDeepest = 64;
    if (const auto known = ranges_.find(x.id()); known != ranges_.end()) return known->second;
    if (depth == kDeepest || x.is_empty()) return ranges_[x.id()] = {ranged::of_dtype(x.dtype())};
    has_floats_ |= is_float(x.dtype());
    Ranges ranges = computed(x, depth + 1);
    for (ValueRange& range : ranges) range = stored_in(x, range);
    if (is_finite(x, ranges)) finite_.insert(x.id());
    return ranges_[x.id()] = std::move(ranges);
  }

  /// Whether `x` is sure to hold no NaN and no infinity, as arithmetic on sizes mostly is.
  bool is_finite(Expr x, const Ranges& ranges) const {
    if (!is_float(x.dtype())) return true;
    const double greatest = size_of(x.dtype()) < 4 ? 6e4 : 3e38;
    const auto fits = [&](ValueRange range) {
      return -greatest < range.least && range.most < greatest;
    };
    if (!std::ranges::all_of(ranges, fits)) return false;
    if (x.is_constant()) return true;
    if (x.producer() == nullptr || !has_finite_operands(x)) return false;
    if (const auto* op = x.as<Elementwise>())
      return !ranged::may_make_nan(op->function, ranges_.at(x.operand(0).id()));
    return x.producer()->op.moves_elements() ||
           (x.as<Reduce>() != nullptr && x.operand(0).count().least() > 0);
  }

  bool has_finite_operands(Expr x) const {
    return std::ranges::all_of(x.operands(),
                               [&](Expr operand) { return finite_.contains(operand.id()); });
  }

  ValueRange stored_in(Expr x, ValueRange range) const {
    return ranged::stored_as(x.dtype(), range, certainty_ == Certainty::kProved);
  }

  ValueRange of_size(Dim size) {
    symbols_.append_range(SizeTable::symbols_of(size));
    if (size.varies() && !box_->empty()) return SizeFormula(size).range_in(*box_);
    return {static_cast<double>(size.least()), static_cast<double>(size.most())};
  }
  static ValueRange up_to(Dim most) { return {0, static_cast<double>(most.most())}; }

  Ranges computed(Expr x, Int depth) {
    Ranges ranges;
    if (const auto* op = x.as<Sizes>()) {
      for (const Dim size : op->sizes) ranges.push_back(of_size(size));
      if (x.rank() == 1 && std::ssize(ranges) <= kMaxRank) return ranges;
      return {std::ranges::fold_left_first(ranges, ranged::united).value()};
    }
    if (x.as<Elementwise>() == nullptr || given_range(x)) return {of_whole(x, depth)};
    std::vector<Ranges> operands;
    for (const Expr operand : x.operands()) operands.push_back(of_elements(operand, depth));
    const std::size_t count = std::ranges::max(operands | std::views::transform(std::ranges::size));
    for (std::size_t i = 0; i < count; ++i) {
      Ranges own;
      for (const Ranges& operand : operands) own.push_back(operand[i % operand.size()]);
      ranges.push_back(
          ranged::of_function(x.as<Elementwise>()->function, !has_finite_operands(x), own));
    }
    return ranges;
  }

  std::optional<ValueRange> given_range(Expr x) const {
    const SizeFacts& facts = scope_->sizes();
    return facts.given_range(x).or_else(
        [&] { return certainty_ == Certainty::kLikely ? facts.likely_range(x) : std::nullopt; });
  }

  ValueRange of_whole(Expr x, Int depth) {
    if (x.is_constant())
      return x.dtype() == DType::C64 ? ValueRange() : ranged::spanning(x.doubles());
    if (const std::optional<ValueRange> given = given_range(x)) return *given;
    if (x.producer() == nullptr) return of_captured(x);
    const Op& op = x.producer()->op;
    const auto operand = [&](Int index) { return of(x.operand(index), depth); };
    if (op.is<Find>()) return up_to(x.operand(0).count() - x.rank());
    if (op.is<Sort>()) return up_to(x.operand(0).shape().back() - 1);
    if (op.is<Suppress>() && is_integer(x.dtype()))
      return ranged::united({-1, -1}, up_to(x.operand(1).shape().back() - 1));
    if (op.is<Gather>() || op.is<SegmentRepeat>() || op.is<SegmentGather>()) return operand(0);
    if (op.is<SegmentPlaces>()) return {0, std::max(operand(0).most - 1, 0.0)};
    if (const auto* scatter = op.as<SegmentScatter>();
        scatter != nullptr && scatter->update == Update::Replace)
      return ranged::united(operand(0), operand(3));
    if (const auto* total = op.as<SegmentReduce>();
        total != nullptr && total->update == Update::Add)
      return ranged::sum(operand(2), ranged::times({0, operand(1).most}, operand(0)));
    if (op.is<LookUpStrings>()) return up_to(x.operand(1).count());
    if (op.is<RankStrings>()) return up_to(x.count());
    if (const auto* hash = op.as<HashStrings>(); hash != nullptr && hash->buckets > 0)
      return up_to(hash->buckets - 1);
    if (const auto* scatter = op.as<Scatter>()) {
      if (scatter->update == Update::Multiply) return {};
      if (scatter->update != Update::Add) return ranged::united(operand(0), operand(2));
      return ranged::sum(operand(0), ranged::times(up_to(x.operand(1).count()), operand(2)));
    }
    if (const auto* scan = op.as<Scan>(); scan != nullptr && scan->reduction == Reduction::Sum)
      return ranged::times(up_to(x.operand(0).shape().back()), operand(0));
    if (const auto* reduce = op.as<Reduce>()) return of_reduction(*reduce, x.operand(0), depth);
    if (!op.moves_elements()) return {};
    Ranges operands;
    for (const Expr each : x.operands()) {
      if (!each.is_empty()) operands.push_back(of(each, depth));
    }
    return std::ranges::fold_left_first(operands, ranged::united).value_or(ValueRange());
  }

  ValueRange of_captured(Expr x) {
    const std::optional<Expr> outside = scope_->captures().operand_for(x);
    if (!outside) {
      const bool guesses = certainty_ == Certainty::kLikely && scope_->outer() == nullptr;
      return guesses ? range_as_row_splits(x).value_or(ValueRange()) : ValueRange();
    }
    if (!captured_->contains(x.id()))
      (*captured_)[x.id()] = searched_range(*scope_->outer(), *outside, certainty_);
    return captured_->at(x.id());
  }

  ValueRange of_reduction(const Reduce& op, Expr x, Int depth) {
    using enum Reduction;
    if (const Ranges& each = of_elements(x, depth); each.size() > 1 && op.reduction != Mean) {
      const Function function = op.reduction == Sum       ? Function::Add
                                : op.reduction == Product ? Function::Mul
                                : op.reduction == Min     ? Function::Minimum
                                                          : Function::Maximum;
      const auto combine = [&](ValueRange a, ValueRange b) {
        return stored_in(x, ranged::of_function(function, true, std::array{a, b}));
      };
      return std::ranges::fold_left_first(each, combine).value();
    }
    if (op.reduction == Product) return {};
    const Dim terms = product(permuted(x.shape(), op.axes));
    ValueRange range = of(x, depth);
    if (op.reduction == Sum) return ranged::times(up_to(terms), range);
    if (terms.least() > 0 || certainty_ == Certainty::kLikely) return range;
    // The maximum of nothing is the least value of the dtype, and the minimum the greatest.
    const ValueRange all = ranged::of_dtype(x.dtype());
    return {op.reduction == Min ? range.least : all.least,
            op.reduction == Max ? range.most : all.most};
  }

  const Scope* scope_;
  Certainty certainty_;
  const Box* box_;
  std::map<ValueId, ValueRange>* captured_;
  std::map<ValueId, Ranges> ranges_;
  std::set<ValueId> finite_;
  Dims symbols_;
  bool has_floats_ = false;
};

ValueRange searched_range(const Scope& scope, Expr x, Certainty certainty) {
  constexpr std::size_t kMostSymbols = 4;
  constexpr Int kMostCuts = 400;
  const Box all;
  std::map<ValueId, ValueRange> captured;
  RangeAnalysis whole(scope, certainty, all, captured);
  const ValueRange rough = whole.of(x);
  const Dims symbols = whole.symbols_behind_floats();
  if (symbols.empty() || symbols.size() > kMostSymbols || !x.count().is(1)) return rough;
  // In height * (640 / max(height, width)), ranges alone miss that the heights cancel.
  const auto range_in = [&](const Box& box) {
    return RangeAnalysis(scope, certainty, box, captured).of(x);
  };
  return search_range(symbols, range_in, kMostCuts);
}

}  // namespace

ValueRange range_of(const Scope& scope, Expr x) {
  return searched_range(scope, x, Certainty::kProved);
}

ValueRange range_of(const Scope& scope, Expr x, const Box& box) {
  std::map<ValueId, ValueRange> captured;
  return RangeAnalysis(scope, Certainty::kProved, box, captured).of(x);
}

double likely_most_of(const Scope& scope, Expr x) {
  return searched_range(scope, x, Certainty::kLikely).most;
}

void learn_from_assertion(Scope& scope, Expr condition) {
  const auto plain = [](Expr x) {
    while (x.as<Reshape>() != nullptr || widens(x)) x = x.operand(0);
    return x;
  };
  const Expr test = plain(condition);
  if (!test.is(Function::Equal) || !test.count().is(1) || !is_integer(test.operand(0).dtype()))
    return;
  for (const Int side : {0, 1}) {
    const Expr element = plain(test.operand(side));
    const std::optional<Dim> total = size_in(plain(test.operand(1 - side)));
    const auto* slice = element.as<Slice>();
    if (slice == nullptr || element.rank() != 1 || !total || total->is(0)) continue;
    if (const Expr ends = element.operand(0); slice->start[0] + 1 == ends.count())
      scope.sizes().suggest_range(ends, {0, static_cast<double>(total->most())});
  }
}

}  // namespace tfc
