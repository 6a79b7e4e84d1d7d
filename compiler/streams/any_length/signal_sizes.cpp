#include "compiler/streams/any_length/signal_sizes.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/streams/frame/frame_graph.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc::streams {

SignalSizes::SignalSizes(const Graph& whole, std::span<const StreamedInput> inputs) {
  Dims lengths;
  for (const StreamedInput& input : inputs) {
    lengths.push_back(length_of(whole, input));
    symbols_.emplace(lengths.back(), share_of_frame(input, inputs));
  }
  Dims extents = lengths;
  for (const NodeId id : whole.ordered_nodes()) {
    for (const SymbolicType& type : whole.types(whole.node(id).outputs))
      extents.append_range(type.shape);
  }
  for (const Dim extent : varying_among(extents))
    fit_granule_to(slope_of(extent).value_or(Ratio()).denominator(), lengths[0]);

  // A value that is cut to a multiple of something grows evenly only in steps of that. Few ops need
  // it to, so unless it is an output, that is no reason to refuse a frame.
  Dims of_outputs;
  for (const NamedValue& output : whole.outputs())
    of_outputs.append_range(whole.value(output.value).type.shape);
  const Int frames = std::gcd(inputs[0].least_frame, inputs[0].most_frame);
  for (const Dim extent : varying_among(extents)) {
    const std::optional<Int> rate = rate_of(extent);
    if (!rate || excess_of(extent, *rate)) continue;
    if (frames % period_of(extent) == 0 || std::ranges::contains(of_outputs, extent))
      fit_granule_to(period_of(extent), lengths[0]);
  }
}

void SignalSizes::fit_granule_to(Int items, Dim length) {
  granule_ = std::lcm(granule_, items);
  check_limit(granule_, kMaxStreamItems, "items in the shortest frame that fits its strides");
  constexpr Int kAdjacent = 8;
  const Int least = ceil_div(length.least(), granule_);
  const Int spread = std::max<Int>(length.most() / granule_ - least, 0);
  lengths_.clear();
  values_.clear();
  for (const Int step : iota(kAdjacent)) {
    lengths_.push_back(least + step);
    lengths_.push_back(least + spread / (2 * step + 1));
  }
}

Int SignalSizes::period_of(Dim size) const {
  Int period = 1;
  for (const Monomial& term : SizeTable::terms_of(size)) {
    for (const Dim factor : term.factors)
      period = std::lcm(period, slope_of(factor).value_or(Ratio()).denominator());
  }
  return period;
}

std::optional<Ratio> SignalSizes::slope_of_atom(Dim size) const {
  const Atom& atom = *SizeTable::atom_of(size);
  if (atom.is_symbol()) return symbols_.at(size);
  const std::optional<Ratio> left = slope_of(atom.left);
  const std::optional<Ratio> right = slope_of(atom.right);
  if (!left || !right) return std::nullopt;
  if (atom.kind == SizeKind::Least) return std::min(*left, *right);
  if (atom.kind == SizeKind::Greatest) return std::max(*left, *right);
  const Int divisor = atom.right.as_fixed().value_or(0);
  return divisor > 0 ? std::optional(*left * Ratio(1, divisor)) : std::nullopt;
}

std::optional<Ratio> SignalSizes::slope_of(Dim size) const {
  if (!mentions_time(size)) return Ratio();
  if (const auto known = slopes_.find(size); known != slopes_.end()) return known->second;
  Ratio sum;
  for (const auto& [coefficient, factors] : SizeTable::terms_of(size)) {
    if (std::ranges::none_of(factors, [&](Dim factor) { return mentions_time(factor); })) continue;
    const std::optional<Ratio> slope =
        factors.size() == 1 ? slope_of_atom(factors[0]) : std::nullopt;
    if (!slope) return slopes_[size] = std::nullopt;
    sum = sum + *slope * Ratio(coefficient);
  }
  return slopes_[size] = sum;
}

bool SignalSizes::mentions_time(Dim size) const {
  return std::ranges::any_of(SizeTable::symbols_of(size),
                             [&](Dim symbol) { return symbols_.contains(symbol); });
}

const Ints& SignalSizes::values_of(Dim size) const {
  const auto [known, is_new] = values_.try_emplace(size);
  for (const Int length : is_new ? lengths_ : Ints()) {
    known->second.push_back(value_of(size, [&](Dim symbol) {
      return symbols_.contains(symbol) ? symbols_.at(symbol).of(length * granule_) : symbol.most();
    }));
  }
  return known->second;
}

bool SignalSizes::is_time(Dim size) const {
  return mentions_time(size) && std::ranges::min(values_of(size)) < most_of(size);
}

Ints SignalSizes::time_axes(const Dims& shape) const {
  Ints axes = iota(std::ssize(shape));
  std::erase_if(axes, [&](Int axis) { return !is_time(shape[axis]); });
  return axes;
}

std::optional<Int> SignalSizes::number_of(Dim size) const {
  const bool is_only_of_time = std::ranges::all_of(
      SizeTable::symbols_of(size), [&](Dim symbol) { return symbols_.contains(symbol); });
  return is_only_of_time && !is_time(size) ? std::optional(most_of(size)) : std::nullopt;
}

Dim SignalSizes::settled(Dim size) const {
  if (!mentions_time(size)) return size;
  const std::optional<Int> number = number_of(size);
  if (!number) fail("it depends on the length of the whole signal");
  return *number;
}

Dims SignalSizes::settled(const Dims& sizes) const {
  return {std::from_range, sizes | std::views::transform([&](Dim size) { return settled(size); })};
}

Int SignalSizes::most_of(Dim size) const { return std::ranges::max(values_of(size)); }

std::optional<Int> SignalSizes::rate_of(Dim size) const {
  const Ratio rate = slope_of(size).value_or(Ratio()) * Ratio(granule_);
  return rate.denominator() == 1 && rate.numerator() > 0 ? std::optional(rate.numerator())
                                                         : std::nullopt;
}

std::optional<Int> SignalSizes::excess_of(Dim size, Int rate) const {
  const Ints& values = values_of(size);
  const Int excess = values[0] - rate * lengths_[0];
  for (const auto& [value, length] : std::views::zip(values, lengths_)) {
    if (value - rate * length != excess) return std::nullopt;
  }
  return excess;
}

}  // namespace tfc::streams
