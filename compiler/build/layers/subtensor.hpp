// Reads and writes a part of a tensor, which may start at places that the data decide.
#pragma once

#include <map>

#include "compiler/ir/expr.hpp"

namespace tfc {

/// `add` describes the subtensor, one dimension after another.
class Subtensor {
 public:
  explicit Subtensor(Dims whole) : whole_(std::move(whole)) {}

  const Slice& part() const { return part_; }
  bool moves() const { return !starts_.empty(); }
  /// The whole extent of the dimension that is to be added next.
  Dim extent() const { return whole_[part_.shape.size()]; }

  void add(Dim start, Dim count, Int step = 1);

  void add(Expr start, Dim count, Int step = 1);

  Expr read(Expr x) const;

  /// `x` with `values` in the subtensor. The trailing dimensions that it takes whole make the rows.
  Expr write(Expr x, Expr values) const;

 private:
  Expr positions(Graph& graph, Int dim) const;

  Dims whole_;
  Slice part_;
  std::map<Int, Expr> starts_;
};

/// Fails the runs that get here with a > b, and says whether any can pass. If none can, the
/// layer is refused, unless it lies in a branch or a loop.
bool check_if_reached(Graph& graph, Dim a, Dim b, const std::string& message);

}  // namespace tfc
