#include "compiler/build/layers/features.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// Bounds the entries that each take at least `bytes` of a feature.
PartitionBounds bounds_by_bytes(Scope& scope, Expr features, double bytes) {
  const StringExtent extent = scope.strings().of(features);
  return {extent.longest / bytes, extent.total / bytes};
}

/// A tag and a length.
constexpr double kLeastDelimitedBytes = 2;

}  // namespace

std::map<std::string, SerializedFeature> find_features(Expr messages, FeatureMap map,
                                                       const std::vector<std::string>& keys) {
  std::map<std::string, SerializedFeature> found;
  for (const std::string& key : keys) found[key].key = key;
  if (found.empty()) return found;
  const Expr distinct =
      string_constant(messages.graph(), {std::ssize(found)},
                      std::vector<std::string_view>(std::from_range, std::views::keys(found)));
  const Exprs results = add_op(FindFeatures{.in_lists = map == FeatureMap::kFeatureLists},
                               {messages, distinct, table_slots(distinct)});
  for (const auto [feature, result] : std::views::zip(std::views::values(found), results))
    feature.features = result;
  return found;
}

Expr dense_feature(const SerializedFeature& feature, const Shape& shape, Expr fallback) {
  check_type({fallback.dtype(), shape});
  expect_fixed(fallback.shape(), text("the default of feature '{}'", feature.key));
  const DenseFeature op{.key = {std::from_range, feature.key}, .count = product(shape)};
  require(fallback.is_empty() || fallback.count().is(op.count),
          "the default of feature '{}' does not have its shape", feature.key);
  return reshape(make(op, {feature.features, flattened(fallback)}),
                 joined(feature.features.shape(), shape));
}

Expr padded_feature(Scope& scope, const SerializedFeature& feature, const Shape& entry,
                    Expr padding) {
  check_type({padding.dtype(), entry});
  const Int stride = product(entry);
  require(padding.count().is(1) && stride > 0, "feature '{}' needs one value to be padded with",
          feature.key);
  const auto [values, partition] = ragged_feature(scope, feature, padding.dtype());
  if (stride > 1) {
    check_all(equal(binary(Function::Mod, partition.lengths, stride), 0),
              text("the values of feature '{}' are no multiple of {}", feature.key, stride));
  }
  const Dim steps = widest_row(scope, partition) / stride;
  return reshape(padded_rows(scope, values[0], {partition}, steps * stride, padding),
                 joined({partition.rows(), steps}, entry));
}

PackedRows ragged_feature(Scope& scope, const SerializedFeature& feature, DType dtype) {
  const double least_bytes = dtype == DType::String ? kLeastDelimitedBytes
                             : dtype == DType::F32  ? sizeof(float)
                                                    : 1;
  return add_packing_op(scope, RaggedFeature{.key = {std::from_range, feature.key}, .dtype = dtype},
                        {feature.features}, feature.features.count(),
                        bounds_by_bytes(scope, feature.features, least_bytes));
}

FeatureList steps_of(Scope& scope, const SerializedFeature& list) {
  const auto [steps, partition] = add_packing_op(
      scope, FeatureSteps{.key = {std::from_range, list.key}}, {list.features},
      list.features.count(), bounds_by_bytes(scope, list.features, kLeastDelimitedBytes));
  return {.steps = SerializedFeature{list.key, steps[0]}, .partition = partition};
}

}  // namespace tfc
