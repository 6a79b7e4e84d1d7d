// The parsers of tf.Example and tf.SequenceExample. Their versions differ only in where they keep
// the keys, and in which results they have.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/features.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using Keys = std::vector<std::string>;

/// What a parser is to take from one map of features.
struct FeatureKeys {
  Keys sparse;
  Keys dense;
  Keys ragged;
};

/// The results for one kind of feature, such as their indices, values and shapes. An op gives all
/// the features' first part, then all their second, and so on.
class FeatureResults {
 public:
  void add(const Exprs& parts) {
    parts_.resize(parts.size());
    for (const auto [all, part] : std::views::zip(parts_, parts)) all.push_back(part);
  }
  void append_to(Exprs& results) const { results.append_range(std::views::join(parts_)); }

 private:
  std::vector<Exprs> parts_;
};

class ExampleParser {
 public:
  explicit ExampleParser(NodeContext& node)
      : node_(&node), scope_(&node.scope()), is_batch_(node.strings(0).rank() == 1) {
    require(node.input(0).rank() <= 1, "its examples must be a scalar or a vector");
  }

  /// The attributes' names begin with `prefix`. The defaults are the inputs from `first_default`
  /// on.
  void add_features(const FeatureKeys& keys, const std::string& prefix, Int first_default) {
    const auto found = find(keys, FeatureMap::kFeatures);
    FeatureResults sparse;
    for (const auto& [key, dtype] : with_dtypes(keys.sparse, prefix + "sparse_types")) {
      const auto [values, partition] = ragged_feature(*scope_, found.at(key), dtype);
      sparse.add(sparse_parts(sparse_indices(*scope_, packed_left(*scope_, partition)), values[0],
                              {partition.rows(), widest_row(*scope_, partition)}));
    }
    sparse.append_to(results_);
    const std::vector<Shape> shapes = shapes_of(keys.dense, prefix + "dense_shapes");
    for (Int input = first_default;
         const auto& [key, shape] : std::views::zip(keys.dense, shapes)) {
      const Expr fallback = node_->input(input++);
      const bool is_padded = !shape.empty() && shape[0] < 0;
      results_.push_back(without_batch(
          is_padded
              ? padded_feature(*scope_, found.at(key), {shape.begin() + 1, shape.end()}, fallback)
              : dense_feature(found.at(key), shape, fallback)));
    }
    FeatureResults ragged;
    const auto split_dtypes = with_dtypes(keys.ragged, prefix + "ragged_split_types");
    for (Int index = 0;
         const auto& [key, dtype] : with_dtypes(keys.ragged, prefix + "ragged_value_types")) {
      const auto [values, partition] = ragged_feature(*scope_, found.at(key), dtype);
      ragged.add({values[0], batch_splits(partition, split_dtypes[index++].second)});
    }
    ragged.append_to(results_);
  }

  enum class Lengths : std::uint8_t { kOmitted, kGiven };

  /// A dense list is required unless it is among `optional`.
  void add_feature_lists(const FeatureKeys& keys, const Keys& optional, Lengths lengths) {
    const auto found = find(keys, FeatureMap::kFeatureLists);
    FeatureResults sparse;
    for (const auto& [key, dtype] : with_dtypes(keys.sparse, "feature_list_sparse_types"))
      sparse.add(sparse_list(found.at(key), dtype));
    sparse.append_to(results_);
    FeatureResults dense;
    const std::vector<Shape> shapes = shapes_of(keys.dense, "feature_list_dense_shapes");
    for (Int index = 0;
         const auto& [key, dtype] : with_dtypes(keys.dense, "feature_list_dense_types")) {
      if (!std::ranges::contains(optional, key)) {
        check_all(less(0, map_strings(StringFunction::Length, {found.at(key).features})),
                  text("an example lacks feature list '{}', which is required", key));
      }
      Exprs parts = dense_list(found.at(key), dtype, shapes[index++]);
      if (lengths == Lengths::kOmitted) parts.pop_back();
      dense.add(parts);
    }
    dense.append_to(results_);
    FeatureResults ragged;
    const auto split_dtypes = with_dtypes(keys.ragged, "feature_list_ragged_split_types");
    for (Int index = 0;
         const auto& [key, dtype] : with_dtypes(keys.ragged, "feature_list_ragged_value_types")) {
      const FeatureList list = steps_of(*scope_, found.at(key));
      const auto [values, partition] = ragged_feature(*scope_, list.steps, dtype);
      const DType split_dtype = split_dtypes[index++].second;
      ragged.add({values[0], batch_splits(list.partition, split_dtype),
                  cast(row_splits(*scope_, partition), split_dtype)});
    }
    ragged.append_to(results_);
  }

  const Exprs& results() const { return results_; }

 private:
  std::map<std::string, SerializedFeature> find(const FeatureKeys& keys, FeatureMap map) const {
    Keys all = keys.sparse;
    all.append_range(keys.dense);
    all.append_range(keys.ragged);
    return find_features(flattened(node_->input(0)), map, all);
  }

  std::vector<std::pair<std::string, DType>> with_dtypes(const Keys& keys,
                                                         const std::string& name) const {
    const std::vector<DataType>& types = node_->attribute(name).types;
    require(types.size() == keys.size(), "attribute '{}' does not have a dtype for each key", name);
    std::vector<std::pair<std::string, DType>> pairs;
    for (const auto& [key, type] : std::views::zip(keys, types))
      pairs.emplace_back(key, type.supported());
    return pairs;
  }

  std::vector<Shape> shapes_of(const Keys& keys, const std::string& name) const {
    const std::vector<PartialShape>& given = node_->attribute(name).shapes;
    require(given.size() == keys.size() && !std::ranges::contains(given, PartialShape()),
            "attribute '{}' does not have a shape for each key", name);
    return {std::from_range,
            given | std::views::transform([](const PartialShape& shape) { return shape.value(); })};
  }

  Expr without_batch(Expr x) const { return is_batch_ ? x : without_dims(x, {0}); }

  /// A single example has none.
  Expr batch_splits(const Partition& rows, DType dtype) const {
    return is_batch_ ? cast(row_splits(*scope_, rows), dtype) : integers(node_->graph(), {}, dtype);
  }

  Exprs sparse_parts(Expr indices, Expr values, Dims shape) const {
    if (!is_batch_) {
      shape.erase(shape.begin());
      indices = slice_along(indices, 1, 1, std::ssize(shape));
    }
    return {indices, values, integers(node_->graph(), shape)};
  }

  Exprs sparse_list(const SerializedFeature& feature, DType dtype) const {
    const auto [steps, rows] = steps_of(*scope_, feature);
    const auto [values, partition] = ragged_feature(*scope_, steps, dtype);
    const Expr of_steps = repeated_in_rows(sparse_indices(*scope_, {rows}), partition);
    return sparse_parts(
        concat({of_steps, reshape(places_in_rows(partition), {partition.total, 1})}, 1), values[0],
        {rows.rows(), widest_row(*scope_, rows), widest_row(*scope_, partition)});
  }

  Exprs dense_list(const SerializedFeature& feature, DType dtype, const Shape& shape) const {
    const auto [steps, rows] = steps_of(*scope_, feature);
    const Expr values = dense_feature(steps, shape, constant(node_->graph(), {dtype, {0}}, Ints()));
    return {without_batch(padded_rows(*scope_, values, {rows}, widest_row(*scope_, rows),
                                      filled(values, {}, 0))),
            without_batch(rows.lengths)};
  }

  NodeContext* node_;
  Scope* scope_;
  bool is_batch_;
  Exprs results_;
};

/// The next of a node's inputs, as many as the attribute `count` says, each of which is one key.
Keys keys_in_inputs(NodeContext& node, Int& next, std::string_view count) {
  Keys keys;
  for (Int rest = node.integer(count, 0); rest > 0; --rest)
    keys.append_range(node.known_strings(next++));
  return keys;
}

/// Three inputs, each with all the keys of one kind.
FeatureKeys keys_from(NodeContext& node, Int first) {
  return {node.known_strings(first), node.known_strings(first + 1), node.known_strings(first + 2)};
}

FeatureKeys keys_in_attributes(NodeContext& node, const std::string& prefix) {
  return {node.attribute(prefix + "sparse_keys").strings,
          node.attribute(prefix + "dense_keys").strings};
}

// Each op's names of its examples are only for TensorFlow's messages.

Exprs lower_parse_example(NodeContext& node) {
  node.strings(1);
  Int next = 2;
  const FeatureKeys keys{keys_in_inputs(node, next, "Nsparse"),
                         keys_in_inputs(node, next, "Ndense")};
  ExampleParser parser(node);
  parser.add_features(keys, "", next);
  return parser.results();
}

Exprs lower_parse_example_v2(NodeContext& node) {
  ExampleParser parser(node);
  parser.add_features(keys_from(node, 2), "", 5);
  return parser.results();
}

Exprs lower_parse_single_example(NodeContext& node) {
  ExampleParser parser(node);
  parser.add_features(keys_in_attributes(node, ""), "", 1);
  return parser.results();
}

Exprs lower_parse_sequences(NodeContext& node) {
  node.strings(1);
  ExampleParser parser(node);
  parser.add_features(keys_in_attributes(node, "context_"), "context_", 2);
  parser.add_feature_lists(keys_in_attributes(node, "feature_list_"),
                           node.attribute("feature_list_dense_missing_assumed_empty").strings,
                           ExampleParser::Lengths::kGiven);
  return parser.results();
}

Exprs lower_parse_sequences_v2(NodeContext& node) {
  const FeatureKeys lists = keys_from(node, 5);
  Keys optional;
  for (const auto& [key, is_optional] : std::views::zip(lists.dense, node.known(8).ints())) {
    if (is_optional != 0) optional.push_back(key);
  }
  ExampleParser parser(node);
  parser.add_features(keys_from(node, 2), "context_", 9);
  parser.add_feature_lists(lists, optional, ExampleParser::Lengths::kGiven);
  return parser.results();
}

Exprs lower_parse_single_sequence(NodeContext& node) {
  Int next = 2;
  const FeatureKeys context{keys_in_inputs(node, next, "Ncontext_sparse"),
                            keys_in_inputs(node, next, "Ncontext_dense")};
  const FeatureKeys lists{keys_in_inputs(node, next, "Nfeature_list_sparse"),
                          keys_in_inputs(node, next, "Nfeature_list_dense")};
  node.strings(node.input_count() - 1);
  ExampleParser parser(node);
  parser.add_features(context, "context_", next);
  parser.add_feature_lists(lists, node.known_strings(1), ExampleParser::Lengths::kOmitted);
  return parser.results();
}

}  // namespace

OpFamily example_ops() {
  constexpr std::string_view kSequenceCounts =
      "Ncontext_dense Ncontext_sparse Nfeature_list_dense Nfeature_list_sparse Tcontext_dense";
  constexpr OpFacts kPlainFacts{.outputs =
                                    "sparse_indices:sparse_types sparse_values:sparse_types "
                                    "sparse_shapes:sparse_types dense_values:Tdense",
                                .ignored = "Tdense num_sparse"};
  std::vector<OpRow> rows = {
      {{"ParseExample"}, lower_parse_example, kPlainFacts},
      {{"ParseSingleExample"}, lower_parse_single_example, kPlainFacts},
      {{"ParseExampleV2"},
       lower_parse_example_v2,
       {.outputs = "sparse_indices:sparse_types sparse_values:sparse_types "
                   "sparse_shapes:sparse_types dense_values:Tdense "
                   "ragged_values:ragged_value_types ragged_row_splits:ragged_split_types",
        .ignored = kPlainFacts.ignored}},
      {{"ParseSingleSequenceExample"},
       lower_parse_single_sequence,
       {.outputs = "context_sparse_indices:Ncontext_sparse context_sparse_values:Ncontext_sparse "
                   "context_sparse_shapes:Ncontext_sparse context_dense_values:Tcontext_dense "
                   "feature_list_sparse_indices:Nfeature_list_sparse "
                   "feature_list_sparse_values:Nfeature_list_sparse "
                   "feature_list_sparse_shapes:Nfeature_list_sparse "
                   "feature_list_dense_values:Nfeature_list_dense",
        .ignored = kSequenceCounts}},
      {{"ParseSequenceExample"},
       lower_parse_sequences,
       {.outputs = "context_sparse_indices:Ncontext_sparse context_sparse_values:Ncontext_sparse "
                   "context_sparse_shapes:Ncontext_sparse context_dense_values:Tcontext_dense "
                   "feature_list_sparse_indices:Nfeature_list_sparse "
                   "feature_list_sparse_values:Nfeature_list_sparse "
                   "feature_list_sparse_shapes:Nfeature_list_sparse "
                   "feature_list_dense_values:Nfeature_list_dense "
                   "feature_list_dense_lengths:Nfeature_list_dense",
        .ignored = kSequenceCounts}},
      {{"ParseSequenceExampleV2"},
       lower_parse_sequences_v2,
       {.outputs = "context_sparse_indices:Ncontext_sparse context_sparse_values:Ncontext_sparse "
                   "context_sparse_shapes:Ncontext_sparse context_dense_values:Tcontext_dense "
                   "context_ragged_values:context_ragged_value_types "
                   "context_ragged_row_splits:context_ragged_split_types "
                   "feature_list_sparse_indices:Nfeature_list_sparse "
                   "feature_list_sparse_values:Nfeature_list_sparse "
                   "feature_list_sparse_shapes:Nfeature_list_sparse "
                   "feature_list_dense_values:Nfeature_list_dense "
                   "feature_list_dense_lengths:Nfeature_list_dense "
                   "feature_list_ragged_values:feature_list_ragged_value_types "
                   "feature_list_ragged_outer_splits:feature_list_ragged_split_types "
                   "feature_list_ragged_inner_splits:feature_list_ragged_split_types",
        .ignored = kSequenceCounts}},
  };
  return {.title = "Examples", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
