// The core ops of ops.fbs as C++ values, and what is known of them without any data.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "schema/types.hpp"

namespace tfc {

using schema::Algebra;
using schema::Function;
using schema::Interpolation;
using schema::PadMode;
using schema::PoolKind;
using schema::Reduction;
using schema::Sampling;
using schema::StoredTap;
using schema::Sums;
using schema::Update;
using OpKind = schema::Op;

using Bitcast = schema::BitcastT;
using Check = schema::CheckT;
using Concat = schema::ConcatT;
using Convolution = schema::ConvolutionT;
using ConvolutionFilterGradient = schema::ConvolutionFilterGradientT;
using ConvolutionInputGradient = schema::ConvolutionInputGradientT;
using Copy = schema::CopyT;
using Elementwise = schema::ElementwiseT;
using Find = schema::FindT;
using Fourier = schema::FourierT;
using Gather = schema::GatherT;
using HashDigits = schema::HashDigitsT;
using LinearAlgebra = schema::LinearAlgebraT;
using Lrn = schema::LrnT;
using LrnGradient = schema::LrnGradientT;
using MatMul = schema::MatMulT;
using Measure = schema::MeasureT;
using Normalize = schema::NormalizeT;
using Pad = schema::PadT;
using Philox = schema::PhiloxT;
using Pool = schema::PoolT;
using PoolGradient = schema::PoolGradientT;
using PoolSelect = schema::PoolSelectT;
using Reduce = schema::ReduceT;
using Repeat = schema::RepeatT;
using Resample = schema::ResampleT;
using Reshape = schema::ReshapeT;
using Resize = schema::ResizeT;
using Scan = schema::ScanT;
using Scatter = schema::ScatterT;
using Search = schema::SearchT;
using Sizes = schema::SizesT;
using Slice = schema::SliceT;
using Softmax = schema::SoftmaxT;
using Sort = schema::SortT;
using Suppress = schema::SuppressT;
using Transpose = schema::TransposeT;

/// Any one core op with its attributes.
class Op {
 public:
  template <class Attributes>
    requires std::is_base_of_v<flatbuffers::NativeTable, Attributes>
  Op(Attributes attributes)  // NOLINT(google-explicit-constructor): ops are written by their type
      : kind_(schema::OpUnionTraits<Attributes>::enum_value),
        attributes_(make_shared_object<Attributes>(std::move(attributes))) {}
  explicit Op(schema::OpUnion stored);

  OpKind kind() const { return kind_; }
  schema::OpUnion stored() const;

  /// The attributes, or null for another kind of op.
  template <class Attributes>
  const Attributes* as() const {
    const bool matches = kind() == schema::OpUnionTraits<Attributes>::enum_value;
    return matches ? static_cast<const Attributes*>(attributes_.get()) : nullptr;
  }
  template <class Attributes>
  bool is() const {
    return as<Attributes>() != nullptr;
  }
  bool is(Function function) const {
    return is<Elementwise>() && as<Elementwise>()->function == function;
  }
  /// Whether the op only gives another name to its operand's memory.
  bool is_view() const { return is<Reshape>() || is<Transpose>(); }
  /// Whether it is a convolution, a transposed one or a matrix product.
  bool is_product() const {
    return is<Convolution>() || is<ConvolutionInputGradient>() || is<MatMul>();
  }
  /// Alike for an op that has no such attribute.
  Sums sums() const;
  /// Whether it computes nothing, and so takes any dtype.
  bool only_moves_data() const;
  /// Whether some values of its operands, of which the first is of `dtype`, make it fail the run.
  bool can_fail(DType dtype) const;
  /// The op's name, or for Elementwise the function's.
  std::string name() const;

  /// Whether it is of a kind that this release has. Nothing else may be asked of another.
  bool is_known() const;

  /// The tags among its extents, positions and counts.
  Ints tags() const;
  /// The op with `value_of(tag)` for each of those.
  Op resolved(const Closure<Int(Int)>& value_of) const;

  bool operator==(const Op& other) const;

 private:
  OpKind kind_;
  /// They never change, so copies of an op share them.
  std::shared_ptr<const void> attributes_;
};

/// Calls `visitor` with the attributes of `op`.
template <class Visitor>
decltype(auto) visit_op(const Op& op, const Visitor& visitor) {
  switch (op.kind()) {
    case OpKind::Elementwise: return visitor(*op.as<Elementwise>());
    case OpKind::Reshape: return visitor(*op.as<Reshape>());
    case OpKind::Transpose: return visitor(*op.as<Transpose>());
    case OpKind::Copy: return visitor(*op.as<Copy>());
    case OpKind::Bitcast: return visitor(*op.as<Bitcast>());
    case OpKind::Slice: return visitor(*op.as<Slice>());
    case OpKind::Concat: return visitor(*op.as<Concat>());
    case OpKind::Pad: return visitor(*op.as<Pad>());
    case OpKind::Gather: return visitor(*op.as<Gather>());
    case OpKind::Convolution: return visitor(*op.as<Convolution>());
    case OpKind::ConvolutionInputGradient: return visitor(*op.as<ConvolutionInputGradient>());
    case OpKind::ConvolutionFilterGradient: return visitor(*op.as<ConvolutionFilterGradient>());
    case OpKind::MatMul: return visitor(*op.as<MatMul>());
    case OpKind::Pool: return visitor(*op.as<Pool>());
    case OpKind::PoolGradient: return visitor(*op.as<PoolGradient>());
    case OpKind::PoolSelect: return visitor(*op.as<PoolSelect>());
    case OpKind::Lrn: return visitor(*op.as<Lrn>());
    case OpKind::LrnGradient: return visitor(*op.as<LrnGradient>());
    case OpKind::Softmax: return visitor(*op.as<Softmax>());
    case OpKind::Normalize: return visitor(*op.as<Normalize>());
    case OpKind::Reduce: return visitor(*op.as<Reduce>());
    case OpKind::Resize: return visitor(*op.as<Resize>());
    case OpKind::Check: return visitor(*op.as<Check>());
    case OpKind::Scatter: return visitor(*op.as<Scatter>());
    case OpKind::Sort: return visitor(*op.as<Sort>());
    case OpKind::Scan: return visitor(*op.as<Scan>());
    case OpKind::Fourier: return visitor(*op.as<Fourier>());
    case OpKind::Suppress: return visitor(*op.as<Suppress>());
    case OpKind::Repeat: return visitor(*op.as<Repeat>());
    case OpKind::Resample: return visitor(*op.as<Resample>());
    case OpKind::Sizes: return visitor(*op.as<Sizes>());
    case OpKind::Measure: return visitor(*op.as<Measure>());
    case OpKind::Find: return visitor(*op.as<Find>());
    case OpKind::Search: return visitor(*op.as<Search>());
    case OpKind::Philox: return visitor(*op.as<Philox>());
    case OpKind::HashDigits: return visitor(*op.as<HashDigits>());
    case OpKind::LinearAlgebra: return visitor(*op.as<LinearAlgebra>());

    case OpKind::NONE: break;
  }
  std::unreachable();
}

/// The shape rule: the types of the results of `op`. It fails on any operand or attribute that a
/// kernel could not run safely, so it serves both the compiler and the validation of plans. Where
/// sizes vary it fails only on what no run could satisfy, and the runtime asks again at each size.
Vector<Type> result_types(const Op& op, std::span<const Type> operands);

/// The floating-point operations that the op stands for, a multiply-add being two.
double flops_of(const Op& op, std::span<const Type> operands, std::span<const Type> results);

/// The shape that two shapes of equal rank broadcast to.
Shape broadcast_shapes(const Shape& left, const Shape& right);

}  // namespace tfc
