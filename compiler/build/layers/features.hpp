// The features of a batch of serialized tf.Examples or tf.SequenceExamples.
#pragma once

#include <map>
#include <string>

#include "compiler/build/ragged/partitions.hpp"

namespace tfc {

/// One feature of each row, not yet decoded.
struct SerializedFeature {
  std::string key;
  /// A vector of strings.
  Expr features;
};

enum class FeatureMap : std::uint8_t { kFeatures, kFeatureLists };

/// Finds all the keys in one pass over the vector `messages`.
std::map<std::string, SerializedFeature> find_features(Expr messages, FeatureMap map,
                                                       const std::vector<std::string>& keys);

/// [rows, shape...]. An empty `fallback` makes the feature required.
Expr dense_feature(const SerializedFeature& feature, const Shape& shape, Expr fallback);
/// [rows, as many as any row has, entry...], padded with the one element of `padding`.
Expr padded_feature(Scope& scope, const SerializedFeature& feature, const Shape& entry,
                    Expr padding);
PackedRows ragged_feature(Scope& scope, const SerializedFeature& feature, DType dtype);

struct FeatureList {
  /// Those of all rows.
  SerializedFeature steps;
  Partition partition;
};

FeatureList steps_of(Scope& scope, const SerializedFeature& list);

}  // namespace tfc
