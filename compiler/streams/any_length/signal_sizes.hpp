// The sizes of a whole signal's graph, as functions of the signal's length.
//
// That length is taken to be a whole number of granules. A formula is judged by its values at
// several such lengths, both adjacent and far apart.
#pragma once

#include "compiler/contract/stream.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/streams/frame/ratio.hpp"

namespace tfc::streams {

class SignalSizes {
 public:
  SignalSizes(const Graph& whole, std::span<const StreamedInput> inputs);

  /// In items of the first streamed input.
  Int granule() const { return granule_; }

  /// Whether the size changes with the signal's length.
  bool is_time(Dim size) const;
  Ints time_axes(const Dims& shape) const;
  /// A size that does not, with no symbol of time left in it. Any other is refused.
  Dim settled(Dim size) const;
  Dims settled(const Dims& sizes) const;
  /// Its value, if it has only one.
  std::optional<Int> number_of(Dim size) const;
  bool are_equal(Dim a, Dim b) const { return number_of(a - b) == 0; }
  Int most_of(Dim size) const;

  /// What a size gains with each granule, if that is a positive whole number.
  std::optional<Int> rate_of(Dim size) const;
  /// The size less `rate` for each granule, if that is the same at all lengths.
  std::optional<Int> excess_of(Dim size, Int rate) const;

 private:
  /// Makes the granule a multiple of `items`. `length` is that of the first streamed input.
  void fit_granule_to(Int items, Dim length);
  /// The items of that input after which each quotient in a size has grown by a whole number.
  Int period_of(Dim size) const;
  /// What a size gains with each item of the first streamed input.
  std::optional<Ratio> slope_of(Dim size) const;
  std::optional<Ratio> slope_of_atom(Dim size) const;
  bool mentions_time(Dim size) const;
  const Ints& values_of(Dim size) const;

  /// The symbols of time, with their slopes.
  DimMap<Ratio> symbols_;
  Int granule_ = 1;
  /// The lengths at which formulas are judged, in granules.
  Ints lengths_;
  mutable DimMap<Ints> values_;
  mutable DimMap<std::optional<Ratio>> slopes_;
};

}  // namespace tfc::streams
