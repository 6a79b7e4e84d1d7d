// A sparse tensor, which is three dense ones: indices, values and a shape.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

struct SparseTensor {
  /// int64 [entries, rank].
  Expr indices;
  Expr values;
  /// int64 scalars. They are not sizes, since they may be huge and need no bound.
  Exprs shape;
  /// What is known of its rows, if it is a matrix whose indices have been recognized.
  std::optional<SparseRows> matrix;

  Int rank() const { return std::ssize(shape); }
  Dim entries() const { return indices.shape()[0]; }
  /// Each entry's index in one dimension, and in each.
  Expr coordinate(Int dim) const;
  Exprs coordinates() const;
  /// Whether it is known to be a matrix whose entries are in order.
  bool has_ordered_rows() const { return matrix && (!matrix->columns || matrix->width); }
  /// The same, and that they lie within its shape.
  bool has_valid_rows() const;
};

/// The tensor that these three inputs spell.
SparseTensor sparse_input(NodeContext& node, Int indices, Int values, Int shape);
inline SparseTensor sparse_input(NodeContext& node, Int first) {
  return sparse_input(node, first, first + 1, first + 2);
}
/// An input that holds a sparse tensor's indices, as int64.
Expr indices_input(NodeContext& node, Int index, Int rank);

/// The extent as a size, if it is one and is not too large for that.
std::optional<Dim> extent_as_size(Expr extent);
/// The extents as sizes, for a dense result.
Dims dense_shape_of(Scope& scope, const Exprs& extents);
Expr shape_vector(Graph& graph, const Exprs& extents);
/// The inverse of `coordinates`.
Expr index_matrix(Graph& graph, const Exprs& coordinates, Dim entries);
/// The row-major place of each entry in a dense tensor. A run fails if one lies outside that.
Expr dense_places(Graph& graph, const Exprs& coordinates, const Dims& shape, Dim entries);

/// Fails the run if an entry lies outside the tensor's shape.
void check_indices(const SparseTensor& x);
void check_same_extents(const Exprs& first, const Exprs& second, const std::string& message);

}  // namespace tfc::tf
