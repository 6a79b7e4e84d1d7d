// The core ops of ops.fbs as C++ values, and what is known of them without any data.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "schema/sized_ops.hpp"
#include "schema/traits.hpp"

namespace tfc {

using schema::Algebra;
using schema::Encoding;
using schema::Function;
using schema::Interpolation;
using schema::Notation;
using schema::OnInvalid;
using schema::PadMode;
using schema::PoolKind;
using schema::Reduction;
using schema::RegexUse;
using schema::Sampling;
using schema::Splitting;
using schema::StoredTap;
using schema::StringFunction;
using schema::StringHash;
using schema::Sums;
using schema::Update;
using OpKind = schema::Op;

using Attend = schema::AttendT;
using BeamSearch = schema::BeamSearchT;
using Bitcast = schema::BitcastT;
using Check = schema::CheckT;
using Concat = schema::ConcatT;
using Copy = schema::CopyT;
using DecodeStrings = schema::DecodeStringsT;
using DenseFeature = schema::DenseFeatureT;
using Elementwise = schema::ElementwiseT;
using EncodeStrings = schema::EncodeStringsT;
using FeatureSteps = schema::FeatureStepsT;
using Find = schema::FindT;
using FindFeatures = schema::FindFeaturesT;
using FormatNumbers = schema::FormatNumbersT;
using Fourier = schema::FourierT;
using Gather = schema::GatherT;
using HashDigits = schema::HashDigitsT;
using HashStrings = schema::HashStringsT;
using JoinStrings = schema::JoinStringsT;
using LinearAlgebra = schema::LinearAlgebraT;
using LookUpStrings = schema::LookUpStringsT;
using Lrn = schema::LrnT;
using LrnGradient = schema::LrnGradientT;
using MapCase = schema::MapCaseT;
using MapStrings = schema::MapStringsT;
using MatMul = schema::MatMulT;
using NGrams = schema::NGramsT;
using Normalize = schema::NormalizeT;
using Philox = schema::PhiloxT;
using RaggedFeature = schema::RaggedFeatureT;
using RankStrings = schema::RankStringsT;
using Reduce = schema::ReduceT;
using Regex = schema::RegexT;
using Repeat = schema::RepeatT;
using Resample = schema::ResampleT;
using Scan = schema::ScanT;
using Scatter = schema::ScatterT;
using Search = schema::SearchT;
using SegmentGather = schema::SegmentGatherT;
using SegmentReduce = schema::SegmentReduceT;
using Softmax = schema::SoftmaxT;
using SplitStrings = schema::SplitStringsT;
using Transpose = schema::TransposeT;

template <class Attributes>
inline constexpr OpKind kKindOf = schema::OpUnionTraits<Attributes>::enum_value;
template <SizedOp Attributes>
inline constexpr OpKind kKindOf<Attributes> = kKindOf<typename Attributes::Stored>;

/// Any one core op with its attributes.
class Op {
 public:
  template <class Attributes>
    requires SizedOp<Attributes> || std::is_base_of_v<flatbuffers::NativeTable, Attributes>
  Op(Attributes attributes)  // NOLINT(google-explicit-constructor): ops are written by their type
      : kind_(kKindOf<Attributes>),
        attributes_(make_shared_object<Attributes>(std::move(attributes))) {}
  /// An op of a plan. A tag in it is a fixed size like any other number.
  explicit Op(const schema::OpUnion& stored);

  OpKind kind() const { return kind_; }
  /// The op as a plan holds it. No size in it may vary.
  schema::OpUnion stored() const;

  /// The attributes, or null for another kind of op.
  template <class Attributes>
  const Attributes* as() const {
    return kind() == kKindOf<Attributes> ? static_cast<const Attributes*>(attributes_.get())
                                         : nullptr;
  }
  template <class Attributes>
  bool is() const {
    return as<Attributes>() != nullptr;
  }
  bool is(Function function) const {
    return is<Elementwise>() && as<Elementwise>()->function == function;
  }
  Traits traits() const;
  bool is_view() const { return traits().action == Action::kViews; }
  bool is_product() const { return traits().action == Action::kMultiplies; }
  /// Whether each element of its result is one of its operands'.
  bool moves_elements() const { return is_view() || traits().action == Action::kMoves; }
  /// Whether the op computes nothing, and so takes any dtype.
  bool only_moves_data() const {
    return moves_elements() || traits().action == Action::kReinterprets;
  }
  /// Whether some values of its operands, of which the first is of `dtype`, make it fail the run.
  bool can_fail(DType dtype) const {
    const Fails fails = traits().fails;
    return fails == Fails::kOnAnyDtype || (fails == Fails::kOnIntegers && is_integer(dtype));
  }
  /// Alike for an op that has no such attribute.
  Sums sums() const;
  /// The op's name, or for Elementwise the function's.
  std::string name() const;

  /// Whether the op is of a kind that this release has. Nothing else may be asked of another.
  bool is_known() const { return attributes_ != nullptr; }

  /// The attributes that are Dims: extents, positions and counts.
  Dims sizes() const;
  /// The op with `replace(size)` for each of those.
  Op with_sizes(const Closure<Dim(Dim)>& replace) const;

  bool operator==(const Op& other) const;

 private:
  OpKind kind_;
  /// Attributes never change, so copies of an op share them.
  std::shared_ptr<const void> attributes_;
};

/// Calls `visitor` with the `std::type_identity` of the attributes of a known kind of op.
template <class Visitor>
decltype(auto) visit_kind(OpKind kind, const Visitor& visitor) {
  switch (kind) {
    case OpKind::Elementwise: return visitor(std::type_identity<Elementwise>());
    case OpKind::Reshape: return visitor(std::type_identity<Reshape>());
    case OpKind::Transpose: return visitor(std::type_identity<Transpose>());
    case OpKind::Copy: return visitor(std::type_identity<Copy>());
    case OpKind::Bitcast: return visitor(std::type_identity<Bitcast>());
    case OpKind::Slice: return visitor(std::type_identity<Slice>());
    case OpKind::Concat: return visitor(std::type_identity<Concat>());
    case OpKind::Pad: return visitor(std::type_identity<Pad>());
    case OpKind::Gather: return visitor(std::type_identity<Gather>());
    case OpKind::Convolution: return visitor(std::type_identity<Convolution>());
    case OpKind::ConvolutionInputGradient:
      return visitor(std::type_identity<ConvolutionInputGradient>());
    case OpKind::ConvolutionFilterGradient:
      return visitor(std::type_identity<ConvolutionFilterGradient>());
    case OpKind::MatMul: return visitor(std::type_identity<MatMul>());
    case OpKind::Pool: return visitor(std::type_identity<Pool>());
    case OpKind::PoolGradient: return visitor(std::type_identity<PoolGradient>());
    case OpKind::PoolSelect: return visitor(std::type_identity<PoolSelect>());
    case OpKind::Lrn: return visitor(std::type_identity<Lrn>());
    case OpKind::LrnGradient: return visitor(std::type_identity<LrnGradient>());
    case OpKind::Softmax: return visitor(std::type_identity<Softmax>());
    case OpKind::Normalize: return visitor(std::type_identity<Normalize>());
    case OpKind::Reduce: return visitor(std::type_identity<Reduce>());
    case OpKind::Resize: return visitor(std::type_identity<Resize>());
    case OpKind::Check: return visitor(std::type_identity<Check>());
    case OpKind::Scatter: return visitor(std::type_identity<Scatter>());
    case OpKind::Sort: return visitor(std::type_identity<Sort>());
    case OpKind::Scan: return visitor(std::type_identity<Scan>());
    case OpKind::Fourier: return visitor(std::type_identity<Fourier>());
    case OpKind::Suppress: return visitor(std::type_identity<Suppress>());
    case OpKind::Repeat: return visitor(std::type_identity<Repeat>());
    case OpKind::Resample: return visitor(std::type_identity<Resample>());
    case OpKind::Sizes: return visitor(std::type_identity<Sizes>());
    case OpKind::Measure: return visitor(std::type_identity<Measure>());
    case OpKind::Find: return visitor(std::type_identity<Find>());
    case OpKind::Search: return visitor(std::type_identity<Search>());
    case OpKind::Philox: return visitor(std::type_identity<Philox>());
    case OpKind::HashDigits: return visitor(std::type_identity<HashDigits>());
    case OpKind::LinearAlgebra: return visitor(std::type_identity<LinearAlgebra>());
    case OpKind::Attend: return visitor(std::type_identity<Attend>());
    case OpKind::BeamSearch: return visitor(std::type_identity<BeamSearch>());
    case OpKind::SegmentPlaces: return visitor(std::type_identity<SegmentPlaces>());
    case OpKind::SegmentRepeat: return visitor(std::type_identity<SegmentRepeat>());
    case OpKind::SegmentGather: return visitor(std::type_identity<SegmentGather>());
    case OpKind::SegmentScatter: return visitor(std::type_identity<SegmentScatter>());
    case OpKind::SegmentReduce: return visitor(std::type_identity<SegmentReduce>());
    case OpKind::MapStrings: return visitor(std::type_identity<MapStrings>());
    case OpKind::HashStrings: return visitor(std::type_identity<HashStrings>());
    case OpKind::LookUpStrings: return visitor(std::type_identity<LookUpStrings>());
    case OpKind::RankStrings: return visitor(std::type_identity<RankStrings>());
    case OpKind::FormatNumbers: return visitor(std::type_identity<FormatNumbers>());
    case OpKind::MapCase: return visitor(std::type_identity<MapCase>());
    case OpKind::Regex: return visitor(std::type_identity<Regex>());
    case OpKind::SplitStrings: return visitor(std::type_identity<SplitStrings>());
    case OpKind::JoinStrings: return visitor(std::type_identity<JoinStrings>());
    case OpKind::NGrams: return visitor(std::type_identity<NGrams>());
    case OpKind::DecodeStrings: return visitor(std::type_identity<DecodeStrings>());
    case OpKind::EncodeStrings: return visitor(std::type_identity<EncodeStrings>());
    case OpKind::FindFeatures: return visitor(std::type_identity<FindFeatures>());
    case OpKind::DenseFeature: return visitor(std::type_identity<DenseFeature>());
    case OpKind::RaggedFeature: return visitor(std::type_identity<RaggedFeature>());
    case OpKind::FeatureSteps: return visitor(std::type_identity<FeatureSteps>());
    case OpKind::NONE: break;
  }
  std::unreachable();
}

/// Calls `visitor` with the attributes of `op`.
template <class Visitor>
decltype(auto) visit_op(const Op& op, const Visitor& visitor) {
  return visit_kind(op.kind(), [&]<class Attributes>(std::type_identity<Attributes>) {
    return visitor(*op.as<Attributes>());
  });
}

/// The shape rule: the types of the results of `op`. It fails on any operand or attribute that a
/// kernel could not run safely, so it serves both the compiler and the validation of plans. Where
/// sizes vary it fails only on what no run could satisfy, and the runtime asks again at each size.
Vector<SymbolicType> result_types(const Op& op, std::span<const SymbolicType> operands);

inline double flops_of(const Op& op, std::span<const Type> operands,
                       std::span<const Type> results) {
  return op.traits().flops(op, operands, results);
}

/// The shape that two shapes of equal rank broadcast to.
Dims broadcast_shapes(const Dims& left, const Dims& right);

}  // namespace tfc
