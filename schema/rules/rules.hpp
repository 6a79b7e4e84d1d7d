// One shape rule per core op, and the checks that they share. Call them through `result_types`.
#pragma once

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

// movement.cpp
Results rule(const Reshape& op, Operands in);
Results rule(const Transpose& op, Operands in);
Results rule(const Copy& op, Operands in);
Results rule(const Bitcast& op, Operands in);
Results rule(const Slice& op, Operands in);
Results rule(const Concat& op, Operands in);
Results rule(const Pad& op, Operands in);
Results rule(const Gather& op, Operands in);
Results rule(const Scatter& op, Operands in);
Results rule(const Find& op, Operands in);

// windows.cpp
Results rule(const Convolution& op, Operands in);
Results rule(const ConvolutionInputGradient& op, Operands in);
Results rule(const ConvolutionFilterGradient& op, Operands in);
Results rule(const Pool& op, Operands in);
Results rule(const PoolGradient& op, Operands in);
Results rule(const PoolSelect& op, Operands in);

// arithmetic.cpp
Results rule(const Elementwise& op, Operands in);
Results rule(const MatMul& op, Operands in);
Results rule(const Lrn& op, Operands in);
Results rule(const LrnGradient& op, Operands in);
Results rule(const Softmax& op, Operands in);
Results rule(const Normalize& op, Operands in);
Results rule(const Reduce& op, Operands in);
Results rule(const Resize& op, Operands in);
Results rule(const Resample& op, Operands in);
Results rule(const Check& op, Operands in);
Results rule(const Sort& op, Operands in);
Results rule(const Scan& op, Operands in);
Results rule(const Fourier& op, Operands in);
Results rule(const Suppress& op, Operands in);
Results rule(const Repeat& op, Operands in);
Results rule(const Sizes& op, Operands in);
Results rule(const Measure& op, Operands in);
Results rule(const Search& op, Operands in);
Results rule(const Philox& op, Operands in);
Results rule(const HashDigits& op, Operands in);
Results rule(const LinearAlgebra& op, Operands in);

}  // namespace tfc::rules
