// Where time lies in a tensor, which ops keep it apart, and how to cut and join tensors along it.
//
// An *item* is all that a tensor has at one position in time.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc::streams {

struct TimeAxis {
  Int axis = 0;
  /// How many sequences lie one after another along that dimension, as after a Reshape that merges
  /// it with a batch.
  Int sequences = 1;

  bool operator==(const TimeAxis&) const = default;
};

inline Dim item_count(Expr x, TimeAxis time) { return x.shape()[time.axis] / time.sequences; }
/// `shape` with that many items.
Dims with_items(Dims shape, TimeAxis time, Dim count);
/// Constant zeros like `count` items of `x`.
Expr zero_items(Expr x, TimeAxis time, Int count);

Expr items_of(Expr x, TimeAxis time, Dim start, Dim count);
/// The items at a vector of `places`.
Expr items_at(Expr x, TimeAxis time, Expr places);
Expr joined_items(const Exprs& parts, TimeAxis time);
/// The items of `x` where a vector of bools holds, and elsewhere those of `other`, which has the
/// same shape or one element.
Expr items_where(Expr holds, Expr x, Expr other, TimeAxis time);

/// `x` as [items, sequences, elements], where a sequence is one index of all the dimensions before
/// time; and back, to a shape like `model`.
Expr time_first(Expr x, TimeAxis time);
Expr time_back(Expr x, const Dims& model, TimeAxis time);

/// The first `count` of a vector of numbers.
Expr first_numbers(Graph& graph, const Ints& numbers, Dim count, DType dtype = DType::I32);

/// The dimension of a node's result that an operand's axis becomes, if each index along the one
/// depends only on the same index along the other.
std::optional<Int> kept_axis(const Graph& graph, const Node& node, Int operand, Int axis);
/// Such an op for a result of this shape. Only a Resize has that among its attributes.
Op resized_to(const Op& op, const Dims& shape);
/// Time after a Reshape, if it lies in dimension `axis` of the result. `before` and `after` are the
/// shapes, whose dimensions in front of time must be fixed.
std::optional<TimeAxis> reshaped_time(const Dims& before, TimeAxis time, const Dims& after,
                                      Int axis);

}  // namespace tfc::streams
