// Each core op's shape rule and traits, and the pieces that they share. Call them through
// `result_types` and `Op::traits`.
#pragma once

#include "schema/features.hpp"
#include "schema/ops.hpp"

namespace tfc::rules {

using Operands = std::span<const SymbolicType>;
using Results = Vector<SymbolicType>;

/// Bounds window and padding attributes, so that arithmetic on them cannot overflow.
inline constexpr Int kMaxAttribute = Int{1} << 30;

/// Whether the value lies from `low` to `high`, or for sizes that vary, whether it may.
inline bool within(Dim value, Dim low, Dim high) {
  return may_be_at_most(low, value) && may_be_at_most(value, high);
}

void expect_count(Operands in, Int count);
void expect_type(const SymbolicType& actual, const SymbolicType& expected);
void expect_one_dtype(Operands in);
/// `count` operands of one dtype other than bool.
void expect_numbers(Operands in, Int count);
/// `count` operands of one floating-point dtype.
void expect_floats(Operands in, Int count);
/// The dtype of the product of two operands.
DType product_dtype(Sums sums, Operands in);
/// The dtype of an op's result, where only a mean may have wide sums.
DType mean_dtype(Sums sums, bool is_mean, DType operand);
void expect_one_per_dim(const Dims& values, const SymbolicType& type);
void expect_distinct_dims(const Ints& dims, const SymbolicType& type);
/// A vector of `dtype`, of any length.
void expect_vector(const SymbolicType& type, DType dtype);
/// The results of an op that packs entries of `dtypes` for `rows` segments.
Results packed_results(std::initializer_list<DType> dtypes, Int capacity, Dim rows);

inline constexpr std::string_view kNoFeature;

std::optional<Int> keeps_every_axis(const Op& op, const OperandAxis& from);
std::optional<Int> keeps_first_axis(const Op& op, const OperandAxis& from);
std::optional<Int> keeps_all_but_last_axis(const Op& op, const OperandAxis& from);
std::optional<Int> mixes_every_axis(const Op& op, const OperandAxis& from);
/// For an op whose first `kCount` operands have segments or their lengths along their first axes.
template <Int kCount>
std::optional<Int> keeps_segments_of_first(const Op& /*op*/, const OperandAxis& from) {
  return from.kept_if(from.axis == 0 && from.operand < kCount);
}

using Types = std::span<const Type>;
inline double flops_for_each(const Type& tensor, Int flops) {
  return static_cast<double>(tensor.count()) * static_cast<double>(flops);
}
template <Int kFlops>
double flops_per_result(const Op& /*op*/, Types /*in*/, Types out) {
  return flops_for_each(out[0], kFlops);
}
template <Int kFlops>
double flops_per_operand(const Op& /*op*/, Types in, Types /*out*/) {
  return flops_for_each(in[0], kFlops);
}
inline double no_flops(const Op& /*op*/, Types /*in*/, Types /*out*/) { return 0; }

// movement.cpp
Results rule(const Reshape& op, Operands in);
Traits traits(const Reshape& op);
Results rule(const Transpose& op, Operands in);
Traits traits(const Transpose& op);
Results rule(const Copy& op, Operands in);
Traits traits(const Copy& op);
Results rule(const Bitcast& op, Operands in);
Traits traits(const Bitcast& op);
Results rule(const Slice& op, Operands in);
Traits traits(const Slice& op);
Results rule(const Concat& op, Operands in);
Traits traits(const Concat& op);
Results rule(const Pad& op, Operands in);
Traits traits(const Pad& op);
Results rule(const Gather& op, Operands in);
Traits traits(const Gather& op);
Results rule(const Scatter& op, Operands in);
Traits traits(const Scatter& op);
Results rule(const Find& op, Operands in);
Traits traits(const Find& op);

// windows.cpp
Results rule(const Convolution& op, Operands in);
Traits traits(const Convolution& op);
Results rule(const ConvolutionInputGradient& op, Operands in);
Traits traits(const ConvolutionInputGradient& op);
Results rule(const ConvolutionFilterGradient& op, Operands in);
Traits traits(const ConvolutionFilterGradient& op);
Results rule(const Pool& op, Operands in);
Traits traits(const Pool& op);
Results rule(const PoolGradient& op, Operands in);
Traits traits(const PoolGradient& op);
Results rule(const PoolSelect& op, Operands in);
Traits traits(const PoolSelect& op);

// arithmetic.cpp
Results rule(const Elementwise& op, Operands in);
Traits traits(const Elementwise& op);
Results rule(const Attend& op, Operands in);
Traits traits(const Attend& op);
Results rule(const MatMul& op, Operands in);
Traits traits(const MatMul& op);
Results rule(const Lrn& op, Operands in);
Traits traits(const Lrn& op);
Results rule(const LrnGradient& op, Operands in);
Traits traits(const LrnGradient& op);
Results rule(const Softmax& op, Operands in);
Traits traits(const Softmax& op);
Results rule(const Normalize& op, Operands in);
Traits traits(const Normalize& op);
Results rule(const Reduce& op, Operands in);
Traits traits(const Reduce& op);
Results rule(const Resize& op, Operands in);
Traits traits(const Resize& op);
Results rule(const Resample& op, Operands in);
Traits traits(const Resample& op);
Results rule(const Check& op, Operands in);
Traits traits(const Check& op);
Results rule(const Sort& op, Operands in);
Traits traits(const Sort& op);
Results rule(const Scan& op, Operands in);
Traits traits(const Scan& op);
Results rule(const Fourier& op, Operands in);
Traits traits(const Fourier& op);
Results rule(const Suppress& op, Operands in);
Traits traits(const Suppress& op);
Results rule(const Repeat& op, Operands in);
Traits traits(const Repeat& op);
Results rule(const Sizes& op, Operands in);
Traits traits(const Sizes& op);
Results rule(const Measure& op, Operands in);
Traits traits(const Measure& op);
Results rule(const Search& op, Operands in);
Traits traits(const Search& op);
Results rule(const Philox& op, Operands in);
Traits traits(const Philox& op);
Results rule(const HashDigits& op, Operands in);
Traits traits(const HashDigits& op);
Results rule(const LinearAlgebra& op, Operands in);
Traits traits(const LinearAlgebra& op);

// segments.cpp
Results rule(const BeamSearch& op, Operands in);
Traits traits(const BeamSearch& op);
Results rule(const SegmentPlaces& op, Operands in);
Traits traits(const SegmentPlaces& op);
Results rule(const SegmentRepeat& op, Operands in);
Traits traits(const SegmentRepeat& op);
Results rule(const SegmentGather& op, Operands in);
Traits traits(const SegmentGather& op);
Results rule(const SegmentScatter& op, Operands in);
Traits traits(const SegmentScatter& op);
Results rule(const SegmentReduce& op, Operands in);
Traits traits(const SegmentReduce& op);

// strings.cpp
Results rule(const MapStrings& op, Operands in);
Traits traits(const MapStrings& op);
Results rule(const HashStrings& op, Operands in);
Traits traits(const HashStrings& op);
Results rule(const LookUpStrings& op, Operands in);
Traits traits(const LookUpStrings& op);
Results rule(const RankStrings& op, Operands in);
Traits traits(const RankStrings& op);
Results rule(const FormatNumbers& op, Operands in);
Traits traits(const FormatNumbers& op);
Results rule(const MapCase& op, Operands in);
Traits traits(const MapCase& op);
Results rule(const Regex& op, Operands in);
Traits traits(const Regex& op);
Results rule(const SplitStrings& op, Operands in);
Traits traits(const SplitStrings& op);
Results rule(const JoinStrings& op, Operands in);
Traits traits(const JoinStrings& op);
Results rule(const NGrams& op, Operands in);
Traits traits(const NGrams& op);
Results rule(const DecodeStrings& op, Operands in);
Traits traits(const DecodeStrings& op);
Results rule(const EncodeStrings& op, Operands in);
Traits traits(const EncodeStrings& op);

// examples.cpp
Results rule(const FindFeatures& op, Operands in);
Traits traits(const FindFeatures& op);
Results rule(const DenseFeature& op, Operands in);
Traits traits(const DenseFeature& op);
Results rule(const RaggedFeature& op, Operands in);
Traits traits(const RaggedFeature& op);
Results rule(const FeatureSteps& op, Operands in);
Traits traits(const FeatureSteps& op);

}  // namespace tfc::rules
