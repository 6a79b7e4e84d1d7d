// Strings and integers into buckets, alone or crossed.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/crossing.hpp"
#include "compiler/build/layers/segments.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_bucket(NodeContext& node, StringHash hash) {
  const Int buckets = node.integer("num_buckets");
  const Ints& key = node.attribute("key").ints;
  require(buckets > 0 && key.size() == (hash == StringHash::Sip ? 2U : 0U),
          "its num_buckets or its key is out of range");
  return {hashes_of(node.strings(0),
                    {.hash = hash, .key = {key.begin(), key.end()}, .buckets = buckets})};
}

CrossedFeature dense_to_cross(NodeContext& node, Int input) {
  const Expr values = node.input(input);
  expect_rank(values, 2, "dense features");
  return {flattened(values), even_partition(node.scope(), values.shape()[0], values.shape()[1]),
          values.shape()[1]};
}

/// TensorFlow takes a row's entries in the order in which they stand, whatever their columns.
CrossedFeature sparse_to_cross(NodeContext& node, Int indices, Int values, Int shape) {
  const Exprs extents = elements_of(node.input(shape));
  require(extents.size() == 2, "its sparse features must be matrices");
  const Dim rows = measured_size(node.scope(), extents[0]);
  const std::optional<SparseRows> known = sparse_rows_of(node.scope(), node.input(indices));
  if (known && known->partition.rows() == rows) return {node.input(values), known->partition};
  expect_rank(node.input(indices), 2, "indices");
  const Expr ids = flattened(channel(node.indices(indices), 0));
  check_all(both(less_equal(delayed(ids, 1, 0), ids), less(ids, rows)),
            "its indices are out of range or out of order");
  const Expr lengths = combine_segments(filled(ids, ids.shape(), 1), ids, rows, Update::Add);
  return {node.input(values), known_partition(node.scope(), lengths, ids.count(), kInfinity)};
}

/// The inputs of the sparse crosses, but for the last `others`.
std::vector<CrossedFeature> features_to_cross(NodeContext& node, Int others) {
  const Int sparse = node.integer("N", 0);
  require(sparse >= 0 && sparse <= (node.input_count() - others) / 3, "it has too few inputs");
  std::vector<CrossedFeature> features;
  for (Int each = 0; each < sparse; ++each)
    features.push_back(sparse_to_cross(node, each, sparse + each, 2 * sparse + each));
  for (Int input = 3 * sparse; input < node.input_count() - others; ++input)
    features.push_back(dense_to_cross(node, input));
  return features;
}

Exprs as_sparse(NodeContext& node, const Cross& cross, Expr values) {
  const Dim rows = cross.partition.rows();
  const Dim width = cross.width ? *cross.width : widest_row(node.scope(), cross.partition);
  return {sparse_indices(node.scope(), {.partition = cross.partition, .width = width}), values,
          integers(node.graph(), {rows, cross.width ? is_positive(rows) * width : width})};
}

Expr hashed_cross(NodeContext& node, const Cross& cross) {
  Expr hash = word(node.graph(), node.integer("hash_key"));
  for (const Expr feature : cross.features) hash = chained_hash(hash, cast(feature, DType::U64));
  return bucket_of_cross(hash, node.integer("num_buckets"));
}

/// In a hashed cross a string stands for its hash, and an integer for itself.
std::vector<CrossedFeature> with_hashed_strings(std::vector<CrossedFeature> features) {
  for (CrossedFeature& feature : features) {
    if (is_string(feature.values)) feature.values = hashes_of(feature.values, {});
  }
  return features;
}

std::vector<CrossedFeature> with_spelled_integers(std::vector<CrossedFeature> features) {
  for (CrossedFeature& feature : features) {
    if (!is_string(feature.values))
      feature.values = make(FormatNumbers{.width = -1, .precision = -1}, {feature.values});
  }
  return features;
}

Expr spelled_cross(const Cross& cross, Expr separator) {
  Exprs pieces;
  for (const Expr feature : cross.features) pieces.append_range(Exprs{feature, separator});
  pieces.pop_back();
  return map_strings(StringFunction::Concatenate, pieces);
}

/// For SparseCross and RaggedCross, which have the same attributes.
std::pair<Cross, Expr> cross_by_attributes(NodeContext& node,
                                           const std::vector<CrossedFeature>& features) {
  if (node.flag("hashed_output")) {
    const Cross cross = crossed(node.scope(), with_hashed_strings(features));
    return {cross, hashed_cross(node, cross)};
  }
  node.ignore({"hash_key", "num_buckets"});
  const Cross cross = crossed(node.scope(), with_spelled_integers(features));
  return {cross, spelled_cross(cross, string_scalar(node.graph(), "_X_"))};
}

Exprs lower_cross(NodeContext& node) {
  const auto [cross, values] = cross_by_attributes(node, features_to_cross(node, 0));
  return as_sparse(node, cross, values);
}

Exprs lower_spelled_cross(NodeContext& node) {
  const Cross cross = crossed(node.scope(), with_spelled_integers(features_to_cross(node, 1)));
  return as_sparse(node, cross, spelled_cross(cross, node.strings(node.input_count() - 1)));
}

/// With a strong hash, each feature is hashed with the salt.
Exprs lower_salted_cross(NodeContext& node) {
  const Int count = node.input_count();
  std::vector<CrossedFeature> features = features_to_cross(node, 3);
  const bool is_strong = node.known(count - 2).scalar() != 0;
  const Ints salt = node.known_ints(count - 1);
  require(salt.size() == 2, "its salt must be two integers");
  const HashStrings op =
      is_strong ? HashStrings{.hash = StringHash::Sip, .key = {salt.begin(), salt.end()}}
                : HashStrings();
  for (CrossedFeature& feature : features) {
    require(is_string(feature.values),
            "it crosses only strings; spell its integers with tf.as_string");
    feature.values = hashes_of(feature.values, op);
  }
  const Cross cross = crossed(node.scope(), features);
  Expr hash = cross.features[0];
  for (const Expr feature : cross.features | std::views::drop(1))
    hash = chained_hash(hash, feature);
  return as_sparse(node, cross, bucket_of_cross(hash, node.known_int(count - 3)));
}

Exprs lower_ragged_cross(NodeContext& node) {
  const std::string order = node.string("input_order");
  const Int ragged = std::ranges::count(order, 'R');
  const Int sparse = std::ranges::count(order, 'S');
  Int next_ragged = 0;
  Int next_sparse = 2 * ragged;
  Int next_dense = 2 * ragged + 3 * sparse;
  std::vector<CrossedFeature> features;
  for (const char kind : order) {
    if (kind == 'R') {
      const Expr values = node.input(next_ragged);
      features.push_back(
          {values,
           checked_partition(node.scope(), node.input(ragged + next_ragged++), values.count())});
    } else if (kind == 'S') {
      features.push_back(
          sparse_to_cross(node, next_sparse, next_sparse + sparse, next_sparse + 2 * sparse));
      ++next_sparse;
    } else {
      features.push_back(dense_to_cross(node, next_dense++));
    }
  }
  const auto [cross, values] = cross_by_attributes(node, features);
  return {values,
          cast(row_splits(node.scope(), cross.partition), node.dtype("out_row_splits_type"))};
}

}  // namespace

OpFamily hashing_ops() {
  constexpr OpFacts kBucketFacts{.result_dtypes = "DT_INT64"};
  constexpr OpFacts kCrossFacts{.outputs = "output_indices output_values output_shape",
                                .ignored = "dense_types internal_type out_type sparse_types"};
  std::vector<OpRow> rows = {
      {{"StringToHashBucket"}, with(lower_bucket, StringHash::Murmur), kBucketFacts},
      {{"StringToHashBucketFast"}, with(lower_bucket, StringHash::Farm), kBucketFacts},
      {{"StringToHashBucketStrong"}, with(lower_bucket, StringHash::Sip), kBucketFacts},
      {{"SparseCross"}, lower_cross, kCrossFacts},
      {{"SparseCrossV2"}, lower_spelled_cross, kCrossFacts},
      {{"SparseCrossHashed"},
       lower_salted_cross,
       {.outputs = kCrossFacts.outputs, .ignored = kCrossFacts.ignored, .note = "of strings"}},
      {{"RaggedCross"},
       lower_ragged_cross,
       {.outputs = "output_values output_row_splits",
        .ignored = "Nsparse dense_types out_values_type ragged_splits_types ragged_values_types "
                   "sparse_values_types"}},
  };
  return {.title = "Hashing", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
