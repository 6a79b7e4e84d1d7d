// TensorFlow slices a ragged tensor's rows with ranges whose ends it computes from the row splits.
// Counting those ends from each row's start shows how long the ranges can be, and that they stay
// within their rows.

#include "compiler/build/ragged/ranges.hpp"

#include <algorithm>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/derived_splits.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

/// A position in each row, counted from the row's start.
struct RowPosition {
  /// As int64, for each row or for all.
  Expr place;
  double least = 0;
  /// The most by which it exceeds the row's length.
  double excess = 0;
};

/// Follows positions back to the one vector of splits that they come from.
class RowPositions {
 public:
  explicit RowPositions(Scope& scope) : scope_(&scope) {}

  std::optional<RowPosition> of(Expr position) { return traced(position, {}, 0); }
  /// Once `of` has succeeded.
  Expr splits() const { return splits_.value(); }

 private:
  /// What a branch knows of the sign of a scalar.
  struct Sign {
    std::optional<Expr> scalar;
    bool is_negative = false;
  };

  std::optional<RowPosition> traced(Expr position, const Sign& sign, Int depth) {
    constexpr Int kDeepest = 6;
    const Expr x = under_conversions(position);
    if (has_splits(vector_around(x, 0))) return RowPosition{size_scalar(scope_->graph(), 0)};
    if (has_splits(vector_around(x, 1))) return RowPosition{lengths()};
    if (depth == kDeepest || x.rank() != 1) return std::nullopt;
    if (x.is(Function::Add) || x.is(Function::Sub)) return shifted(x, sign, depth + 1);
    if (x.is(Function::Select)) return chosen(x, depth + 1);
    if (!x.is(Function::Minimum) && !x.is(Function::Maximum)) return std::nullopt;
    const auto a = traced(x.operand(0), sign, depth + 1);
    const auto b = traced(x.operand(1), sign, depth + 1);
    if (!a || !b) return std::nullopt;
    if (x.is(Function::Minimum))
      return {{minimum(a->place, b->place), std::min(a->least, b->least),
               std::min(a->excess, b->excess)}};
    return {{maximum(a->place, b->place), std::max(a->least, b->least),
             std::max(a->excess, b->excess)}};
  }

  std::optional<RowPosition> shifted(Expr x, const Sign& sign, Int depth) {
    const Expr scalar = under_conversions(x.operand(1));
    const auto base = is_shared(scalar) ? traced(x.operand(0), sign, depth) : std::nullopt;
    if (!base) return std::nullopt;
    const Expr shift = reshape(cast(scalar, DType::I64), {});
    ValueRange range = range_of(*scope_, scalar);
    if (scalar == sign.scalar && sign.is_negative) range.most = std::min(range.most, -1.0);
    if (scalar == sign.scalar && !sign.is_negative) range.least = std::max(range.least, 0.0);
    if (x.is(Function::Add))
      return {{base->place + shift, base->least + range.least, base->excess + range.most}};
    return {{base->place - shift, base->least - range.most, base->excess - range.least}};
  }

  /// A slice's end counts from the row's end if a run finds it to be negative.
  std::optional<RowPosition> chosen(Expr x, Int depth) {
    const Expr test = under_conversions(x.operand(0));
    if (!is_shared(test) || !test.is(Function::LessEqual) || test.operand(0).scalar() != 0)
      return std::nullopt;
    const Expr scalar = under_conversions(test.operand(1));
    const auto a = traced(x.operand(1), {scalar, false}, depth);
    const auto b = traced(x.operand(2), {scalar, true}, depth);
    if (!a || !b) return std::nullopt;
    return {{select(test, a->place, b->place), std::min(a->least, b->least),
             std::max(a->excess, b->excess)}};
  }

  /// Whether `x` is one value for all rows, and has that value here.
  bool is_shared(Expr x) const {
    const ValueId guard = x.producer() != nullptr ? x.producer()->origin.guard : kNone;
    return x.count().is(1) && (guard == kNone || guard == scope_->graph().origin().guard);
  }

  bool has_splits(std::optional<Expr> found) {
    if (!splits_) splits_ = found;
    return found && found == splits_;
  }

  Expr lengths() const {
    if (const auto known = partition_of_splits(*scope_, splits())) return known->lengths;
    const Expr all = cast(splits(), DType::I64);
    const Dim rows = greatest_of(all.count() - 1, 0);
    return slice_along(all, 0, least_of(rows, 1), rows) - slice_along(all, 0, 0, rows);
  }

  Scope* scope_;
  std::optional<Expr> splits_;
};

bool stays_in_its_row(const RowPosition& start, const RowPosition& limit, ValueRange steps) {
  if (steps.least > 0) return start.least >= 0 && limit.excess <= 0;
  return steps.most < 0 && start.excess <= -1 && limit.least >= -1;
}

/// In a form whose bounds are tight.
Expr distance_between(Expr starts, Expr limits) {
  if (starts.scalar() == 0) return limits;
  const Expr sum = under_conversions(limits);
  const bool is_offset = is_integer(sum.dtype()) && sum.is(Function::Add) && sum.rank() <= 1 &&
                         under_conversions(sum.operand(0)) == under_conversions(starts);
  return is_offset ? cast(sum.operand(1), limits.dtype()) : limits - starts;
}

/// How many steps each row has, as int64.
Expr range_lengths(Expr starts, Expr limits, Expr steps, Dim rows) {
  const Expr distance = distance_between(starts, limits);
  Expr counts = distance;
  if (is_float(steps.dtype())) {
    counts = clamped(apply(Function::Ceil, {distance / steps}), 0, kMaxElements);
  } else if (steps.scalar() != 1) {
    const Expr stride = maximum(apply(Function::Abs, {steps}), 1);
    counts = (distance * apply(Function::Sign, {steps}) + stride - 1) / stride;
    // This changes no count, but bounds them whatever the steps are.
    counts = minimum(counts, maximum(distance, -distance));
  }
  return broadcast_to(maximum(cast(counts, DType::I64), 0), {rows});
}

Expr range_values(Expr starts, Expr steps, const Partition& partition) {
  const auto for_entries = [&](Expr x) {
    return x.count().is(1) ? reshape(x, {}) : repeated_in_rows(x, partition);
  };
  const Expr places = cast(places_in_rows(partition), starts.dtype());
  const Expr offsets = steps.scalar() == 1 ? places : places * for_entries(steps);
  return starts.scalar() == 0 ? offsets : for_entries(starts) + offsets;
}

/// For lengths whose sum is at most the greatest element of `totals`, if that is given.
Partition partition_of_ranges(Scope& scope, Expr lengths, std::optional<Expr> totals) {
  PartitionBounds bounds{std::max(range_of(scope, lengths).most, 0.0),
                         totals ? range_of(scope, *totals).most : kInfinity};
  const auto rows = static_cast<double>(lengths.count().most());
  if (std::min(bounds.in_all, rows * bounds.in_a_row) > kLargestBound) {
    const double likely = std::min(totals ? likely_most_of(scope, *totals) : kInfinity,
                                   rows * likely_most_of(scope, lengths));
    const auto given = scope.sizes().bounds().for_node(current_node(scope.graph()), false);
    bounds.in_all = given ? static_cast<double>(*given) : likely;
  }
  return measured_partition(scope, lengths, bounds);
}

/// Nothing unless the ranges are slices of a ragged tensor's rows.
std::optional<PackedRows> slices_of_rows(Scope& scope, Expr starts, Expr limits, Expr steps,
                                         Dim rows) {
  RowPositions positions(scope);
  const std::optional<RowPosition> start = positions.of(starts);
  const std::optional<RowPosition> limit = positions.of(limits);
  if (!start || !limit) return std::nullopt;
  const bool stays = stays_in_its_row(*start, *limit, range_of(scope, steps));
  const Partition picks =
      partition_of_ranges(scope, range_lengths(start->place, limit->place, steps, rows),
                          stays ? std::optional(positions.splits()) : std::nullopt);
  const std::optional<Partition> whole = partition_of_splits(scope, positions.splits());
  if (!stays || !whole || whole->rows() != rows)
    return {{{range_values(starts, steps, picks)}, picks}};
  // In this form `gather_entries` sees that each row reads only itself.
  return {{{gathered_in_rows(counting(scope.graph(), whole->total), *whole,
                             range_values(start->place, steps, picks), picks)},
           picks}};
}

Partition partition_up_to_limits(Scope& scope, Expr limits) {
  if (const std::optional<Partition> known = partition_of_lengths(scope, limits)) return *known;
  return partition_of_ranges(scope, maximum(limits, 0), splits_behind(limits));
}

PackedRows wide_range(Scope& scope, Expr starts, Expr limits, Expr steps, Dim rows) {
  if (is_integer(starts.dtype())) {
    if (const auto slices = slices_of_rows(scope, starts, limits, steps, rows)) return *slices;
    if (starts.scalar() == 0 && steps.scalar() == 1 && limits.shape() == Dims{rows}) {
      const Partition partition = partition_up_to_limits(scope, original_lengths(limits));
      return {{places_in_rows(partition)}, partition};
    }
  }
  const Partition partition =
      partition_of_ranges(scope, range_lengths(starts, limits, steps, rows), std::nullopt);
  return {{range_values(starts, steps, partition)}, partition};
}

}  // namespace

PackedRows ragged_range(Scope& scope, Expr starts, Expr limits, Expr steps, Dim rows) {
  check_all(negated(equal(steps, 0)), "a step is 0");
  const DType wide = is_integer(starts.dtype()) ? DType::I64 : starts.dtype();
  PackedRows ranges =
      wide_range(scope, cast(starts, wide), cast(limits, wide), cast(steps, wide), rows);
  ranges.values[0] = cast(ranges.values[0], starts.dtype());
  return ranges;
}

Expr positions_of_runs(Expr starts, const Partition& partition) {
  return repeated_in_rows(starts, partition) + places_in_rows(partition);
}

}  // namespace tfc
