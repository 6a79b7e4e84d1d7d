// Slices as Python writes them, such as x[1:, ..., None, i], resolved against a shape.
#pragma once

#include <optional>

#include "compiler/build/layers/subtensor.hpp"
#include "compiler/build/scope/scope.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Bit i says what index i of a slice is, if it is no plain range.
struct SliceMasks {
  Int ellipsis = 0;
  Int new_axes = 0;
  Int open_begins = 0;
  Int open_ends = 0;
  Int shrunk_axes = 0;
};

class StridedSlice {
 public:
  StridedSlice(Scope& scope, const Dims& shape, const Exprs& begins, const Exprs& ends,
               const Ints& steps, const SliceMasks& masks);

  const Subtensor& subtensor() const { return subtensor_; }
  /// The shape with new axes added and shrunk ones removed.
  const Dims& result() const { return result_; }

 private:
  Expr from_start(Expr index) const;

  /// Where a bound lies, from -1 to the last element for a step that is negative.
  Dim resolved(Dim bound, Int low) const;
  Expr resolved(Expr bound, Int low) const;

  void add_index(Expr index);

  Dim add_count(Dim distance, Int step);

  void add_range(std::optional<Expr> begin, std::optional<Expr> end, Int step);

  bool stays_inside(Expr begin, Expr end, Int step) const;
  /// As in x[i:i + 4], whose length is known unless it reaches past the edge.
  void add_moving_range(Expr begin, Expr end, Dim distance, Int step);

  Scope* scope_;
  Subtensor subtensor_;
  Dims result_;
};

}  // namespace tfc
