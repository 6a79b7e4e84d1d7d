// Feature crosses: in each row, all combinations of one entry from each feature.
#pragma once

#include "compiler/build/scope/scope.hpp"

namespace tfc {

struct CrossedFeature {
  /// A vector.
  Expr values;
  Partition partition;
  /// The length of every row, if they are alike.
  std::optional<Dim> width;
};

struct Cross {
  /// Each feature's entry in each combination. The last feature changes fastest.
  Exprs features;
  Partition partition;
  std::optional<Dim> width;
};

Cross crossed(Scope& scope, const std::vector<CrossedFeature>& features);

/// TensorFlow's FingerprintCat64, of uint64.
Expr chained_hash(Expr hash, Expr feature);
/// As int64. Without a positive number of buckets, there are as many as int64 holds.
Expr bucket_of_cross(Expr hash, Int buckets);

}  // namespace tfc
