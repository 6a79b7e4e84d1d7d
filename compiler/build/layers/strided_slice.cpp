#include "compiler/build/layers/strided_slice.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

StridedSlice::StridedSlice(Scope& scope, const Dims& shape, const Exprs& begins, const Exprs& ends,
                           const Ints& steps, const SliceMasks& masks)
    : scope_(&scope), subtensor_(shape) {
  const Int count = std::ssize(begins);
  require(ends.size() == begins.size() && steps.size() == begins.size(),
          "its begin, end and strides differ in length");
  const auto mask = [&](Int bits) {
    return static_cast<std::uint64_t>(bits) % (std::uint64_t{1} << static_cast<unsigned>(count));
  };
  const std::uint64_t ellipsis = mask(masks.ellipsis);
  const std::uint64_t new_axes = mask(masks.new_axes) & ~ellipsis;
  const std::array open = {mask(masks.open_begins), mask(masks.open_ends)};
  const std::uint64_t shrunk = mask(masks.shrunk_axes);
  const Int unnamed = std::ssize(shape) - (count - std::popcount(ellipsis | new_axes));
  require(std::popcount(ellipsis) <= 1 && unnamed >= 0,
          "it has two ellipses, or more indices than its input has dimensions");

  const auto take_whole = [&](Int dims) {
    for (; dims > 0; --dims) subtensor_.add(0, result_.emplace_back(subtensor_.extent()));
  };
  for (Int i = 0; i < count; ++i) {
    const auto has = [&](std::uint64_t bits) {
      return (bits >> static_cast<unsigned>(i)) % 2 == 1;
    };
    if (has(ellipsis)) {
      take_whole(unnamed);
    } else if (has(new_axes)) {
      result_.push_back(1);
    } else if (has(shrunk)) {
      add_index(begins[i]);
    } else {
      add_range(has(open[0]) ? std::nullopt : std::optional(begins[i]),
                has(open[1]) ? std::nullopt : std::optional(ends[i]), steps[i]);
    }
  }
  take_whole(std::ssize(shape) - std::ssize(subtensor_.part().shape));
}

Expr StridedSlice::from_start(Expr index) const {
  return select(less(index, 0), index + subtensor_.extent(), index);
}

Dim StridedSlice::resolved(Dim bound, Int low) const {
  const Dim extent = subtensor_.extent();
  if (!bound.varies()) bound = std::clamp<Int>(bound.fixed(), -extent.most() - 1, extent.most());
  return least_of(greatest_of(bound + extent * is_positive(-bound), low), extent + low);
}

Expr StridedSlice::resolved(Expr bound, Int low) const {
  return clamped(from_start(bound), low, subtensor_.extent() + low);
}

void StridedSlice::add_index(Expr index) {
  const std::optional<Dim> known = size_in(index);
  if (!known) return subtensor_.add(from_start(index), 1);
  const Dim extent = subtensor_.extent();
  const std::string outside =
      text("index {} is outside an extent of {}", to_string(*known), to_string(extent));
  const bool may_fit = check_if_reached(index.graph(), -extent, *known, outside) &&
                       check_if_reached(index.graph(), *known + 1, extent, outside);
  subtensor_.add(may_fit ? *known + extent * is_positive(-*known) : Dim(0), 1);
}

Dim StridedSlice::add_count(Dim distance, Int step) {
  return result_.emplace_back(
      greatest_of(ceil_div(step > 0 ? distance : -distance, std::abs(step)), 0));
}

void StridedSlice::add_range(std::optional<Expr> begin, std::optional<Expr> end, Int step) {
  require(step != 0, "a stride is 0");
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const bool moves = begin && end && !size_in(*begin) && !size_in(*end);
  const std::optional<Dim> distance = moves ? known_distance(*begin, *end) : std::nullopt;
  // A range that points backwards may still have elements, as x[1:-3] does.
  if (distance && is_at_most(0, step > 0 ? *distance : -*distance))
    return add_moving_range(*begin, *end, *distance, step);
  const Int low = step > 0 ? 0 : -1;
  const Dim high = subtensor_.extent() + low;
  const auto place_of = [&](Expr bound) {
    if (const std::optional<Dim> known = size_in(bound)) return resolved(*known, low);
    const Expr place =
        range_of(*scope_, bound).least >= 0 ? minimum(bound, high) : resolved(bound, low);
    return measured_size(*scope_, low == 0 ? place : place + 1, subtensor_.extent()) + low;
  };
  const Dim first = begin ? place_of(*begin) : step > 0 ? Dim(low) : high;
  const Dim last = end ? place_of(*end) : step > 0 ? high : Dim(low);
  subtensor_.add(first, add_count(last - first, step), step);
}

bool StridedSlice::stays_inside(Expr begin, Expr end, Int step) const {
  const auto [lower, upper] = step > 0 ? std::pair(begin, end) : std::pair(end, begin);
  const Dim last = subtensor_.extent() - (step > 0 ? 0 : 1);
  if (range_of(*scope_, lower).least < 0) return false;
  const std::optional<Dim> limit = size_limiting(upper, scope_->sizes());
  return (limit && is_at_most(*limit, last)) ||
         range_of(*scope_, upper).most <= static_cast<double>(last.least());
}

void StridedSlice::add_moving_range(Expr begin, Expr end, Dim distance, Int step) {
  const Int low = step > 0 ? 0 : -1;
  const Dim extent = subtensor_.extent();
  const Dim full = add_count(distance, step);
  const Expr reached = (resolved(end, low) - resolved(begin, low)) * (step > 0 ? 1 : -1);
  const Expr count = maximum(reached + (std::abs(step) - 1), 0) / std::abs(step);
  SliceLengths& lengths = scope_->sizes().bounds().slice_lengths;
  const SliceLengths::Place place(current_node(scope_->graph()),
                                  std::ssize(subtensor_.part().shape));
  if (full.is(0) || lengths.keeps_full_length(place) || stays_inside(begin, end, step)) {
    check_all(equal(count, full),
              text("its range does not hold {} elements of the {} that there are", full, extent));
  } else {
    const Dim length = measured_extent(*scope_, count, std::min(full.most(), extent.most()));
    lengths.note_shortened(place, length, full);
    result_.back() = least_of(length, extent);
  }
  subtensor_.add(resolved(begin, low), result_.back(), step);
}

}  // namespace tfc
