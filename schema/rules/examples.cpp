// The shape rules and the traits of the ops that parse tf.Example and tf.SequenceExample.

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

void expect_feature_dtype(DType dtype) {
  require(dtype == DType::F32 || dtype == DType::I64 || dtype == DType::String,
          "a feature must be of float32, int64 or strings");
}

Traits parser_traits(Action action) {
  constexpr Int kFlopsPerMessage = 16;
  return {action,
          Fails::kOnAnyDtype,
          Layouts::kUnrelated,
          OnReduced::kNeedsFloats,
          keeps_segments_of_first<1>,
          flops_per_operand<kFlopsPerMessage>,
          kStrings};
}

}  // namespace

Results rule(const FindFeatures& /*op*/, Operands in) {
  constexpr Int kMostKeys = Int{1} << 16;
  expect_count(in, 3);
  expect_vector(in[0], DType::String);
  expect_vector(in[1], DType::String);
  expect_vector(in[2], DType::I32);
  require(is_fixed_within(in[1].count(), kMostKeys) && !in[1].count().is(0),
          "it must have from 1 to {} features", kMostKeys);
  Results results(in[1].count().fixed(), in[0]);
  return results;
}

Traits traits(const FindFeatures& /*op*/) { return parser_traits(Action::kComputes); }

Results rule(const DenseFeature& op, Operands in) {
  expect_count(in, 2);
  expect_vector(in[0], DType::String);
  expect_feature_dtype(in[1].dtype);
  expect_type(in[1], {in[1].dtype, {in[1].count().is(0) ? 0 : op.count}});
  return {{in[1].dtype, {in[0].count(), op.count}}};
}

Traits traits(const DenseFeature& /*op*/) { return parser_traits(Action::kComputes); }

Results rule(const RaggedFeature& op, Operands in) {
  expect_count(in, 1);
  expect_vector(in[0], DType::String);
  expect_feature_dtype(op.dtype);
  return packed_results({op.dtype}, op.capacity, in[0].count());
}

Traits traits(const RaggedFeature& /*op*/) { return parser_traits(Action::kPacks); }

Results rule(const FeatureSteps& op, Operands in) {
  expect_count(in, 1);
  expect_vector(in[0], DType::String);
  return packed_results({DType::String}, op.capacity, in[0].count());
}

Traits traits(const FeatureSteps& /*op*/) { return parser_traits(Action::kPacks); }

}  // namespace tfc::rules
