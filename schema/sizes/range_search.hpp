// Bounds of a formula over the ranges of its symbols.
//
// Arithmetic on ranges forgets that a symbol has one value throughout, so it takes h * w / (h / 4)
// for far more than it can be. That error shrinks with the ranges. So they are cut in halves, again
// and again, wherever the bound is worst.
#pragma once

#include <functional>
#include <limits>

#include "schema/sizes/dim.hpp"

namespace tfc {

struct ValueRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

/// A part of the range of each of some symbols. Any other symbol has its whole range.
using Box = DimMap<Interval>;

/// A range that holds all that `range_in` gives for the points of the symbols' ranges. It takes at
/// most `most_cuts` cuts for each end, and stops sooner where it is within a few percent.
ValueRange search_range(const Dims& symbols, const std::function<ValueRange(const Box&)>& range_in,
                        Int most_cuts);

/// A size's formula, laid out so that it can be bounded in many boxes.
class SizeFormula {
 public:
  explicit SizeFormula(Dim size) { add(size); }

  ValueRange range_in(const Box& box) const;
  /// The work of one call of `range_in`.
  Int length() const { return length_; }
  bool divides_by_a_size() const { return divides_by_a_size_; }

 private:
  struct ScaledProduct {
    double coefficient;
    Ints factors;
  };
  /// A symbol, an atom of two earlier operations, or a sum of products of earlier operations.
  struct Operation {
    Dim size;
    std::optional<SizeKind> kind;
    Int left = 0;
    Int right = 0;
    std::vector<ScaledProduct> products;
  };

  Int add(Dim size);

  std::vector<Operation> operations_;
  DimMap<Int> places_;
  Int length_ = 0;
  bool divides_by_a_size_ = false;
};

}  // namespace tfc
