// What has been learnt in one graph of the ragged and sparse tensors that it has made.
//
// TensorFlow spells those as dense tensors of indices, and works on them with general ops. Knowing
// what such a tensor means lets an op use the rows' lengths instead. That takes fewer steps, has
// tighter bounds, and keeps the rows of a batch apart where a proof can see it.
#pragma once

#include <map>
#include <optional>

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Divides entries into rows, in order.
struct Partition {
  /// Of each row, as int64.
  Expr lengths;
  /// Their sum.
  Dim total;

  Dim rows() const { return lengths.count(); }
};

/// The indices of a sparse matrix whose entries are in the order of its rows.
struct SparseRows {
  Partition partition;
  /// Each entry's column, as int64. Nothing if each row's are 0, 1, 2 and so on.
  std::optional<Expr> columns;
  /// A size that the columns, which rise within each row, are known to lie below.
  std::optional<Dim> width;
};

/// Each map is by the tensor that has that meaning.
struct RaggedFacts {
  /// The results of Where on a matrix.
  struct Selection {
    Expr flags;
    /// Among the flattened flags.
    Expr positions;
  };
  /// The results of Unique, by its second.
  struct Deduplication {
    Expr all;
    Expr distinct;
  };

  std::map<ValueId, Partition> of_lengths;
  std::map<ValueId, Partition> of_splits;
  std::map<ValueId, Partition> of_row_ids;
  std::map<ValueId, SparseRows> of_indices;
  /// The results of a SegmentScatter that drops no entry, and puts none on another.
  std::map<ValueId, Partition> paddings;
  std::map<ValueId, Selection> selections;
  std::map<ValueId, Deduplication> deduplications;
};

}  // namespace tfc
