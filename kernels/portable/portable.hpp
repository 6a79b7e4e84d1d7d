// The portable kernel: plain C++ for every core op, in any dtype and layout. It folds constants,
// is the oracle of the fast kernels, and runs whatever has none.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::portable {

/// The tensors of one op. A routine's `Call` has them in the same order.
using Tensors = std::span<const Tensor>;

// Elementwise ops are prepared as chains.
Routine prepare(const Reshape& op, Tensors tensors, Int threads);
Routine prepare(const Transpose& op, Tensors tensors, Int threads);
Routine prepare(const Copy& op, Tensors tensors, Int threads);
Routine prepare(const Bitcast& op, Tensors tensors, Int threads);
Routine prepare(const Slice& op, Tensors tensors, Int threads);
Routine prepare(const Concat& op, Tensors tensors, Int threads);
Routine prepare(const Pad& op, Tensors tensors, Int threads);
Routine prepare(const Gather& op, Tensors tensors, Int threads);
Routine prepare(const Convolution& op, Tensors tensors, Int threads);
Routine prepare(const ConvolutionInputGradient& op, Tensors tensors, Int threads);
Routine prepare(const ConvolutionFilterGradient& op, Tensors tensors, Int threads);
Routine prepare(const MatMul& op, Tensors tensors, Int threads);
Routine prepare(const Pool& op, Tensors tensors, Int threads);
Routine prepare(const PoolGradient& op, Tensors tensors, Int threads);
Routine prepare(const PoolSelect& op, Tensors tensors, Int threads);
Routine prepare(const Lrn& op, Tensors tensors, Int threads);
Routine prepare(const LrnGradient& op, Tensors tensors, Int threads);
Routine prepare(const Softmax& op, Tensors tensors, Int threads);
Routine prepare(const Normalize& op, Tensors tensors, Int threads);
Routine prepare(const Reduce& op, Tensors tensors, Int threads);
Routine prepare(const Resize& op, Tensors tensors, Int threads);
Routine prepare(const Resample& op, Tensors tensors, Int threads);
Routine prepare(const Check& op, Tensors tensors, Int threads);
Routine prepare(const Scatter& op, Tensors tensors, Int threads);
Routine prepare(const Sort& op, Tensors tensors, Int threads);
Routine prepare(const Scan& op, Tensors tensors, Int threads);
Routine prepare(const Fourier& op, Tensors tensors, Int threads);
Routine prepare(const Suppress& op, Tensors tensors, Int threads);
Routine prepare(const Repeat& op, Tensors tensors, Int threads);
Routine prepare(const Sizes& op, Tensors tensors, Int threads);
Routine prepare(const Measure& op, Tensors tensors, Int threads);
Routine prepare(const Find& op, Tensors tensors, Int threads);
Routine prepare(const Search& op, Tensors tensors, Int threads);
Routine prepare(const Philox& op, Tensors tensors, Int threads);
Routine prepare(const HashDigits& op, Tensors tensors, Int threads);
Routine prepare(const LinearAlgebra& op, Tensors tensors, Int threads);
Routine prepare(const Attend& op, Tensors tensors, Int threads);
Routine prepare(const BeamSearch& op, Tensors tensors, Int threads);
Routine prepare(const SegmentPlaces& op, Tensors tensors, Int threads);
Routine prepare(const SegmentRepeat& op, Tensors tensors, Int threads);
Routine prepare(const SegmentGather& op, Tensors tensors, Int threads);
Routine prepare(const SegmentScatter& op, Tensors tensors, Int threads);
Routine prepare(const SegmentReduce& op, Tensors tensors, Int threads);
Routine prepare(const MapStrings& op, Tensors tensors, Int threads);
Routine prepare(const HashStrings& op, Tensors tensors, Int threads);
Routine prepare(const LookUpStrings& op, Tensors tensors, Int threads);
Routine prepare(const RankStrings& op, Tensors tensors, Int threads);
Routine prepare(const FormatNumbers& op, Tensors tensors, Int threads);
Routine prepare(const MapCase& op, Tensors tensors, Int threads);
Routine prepare(const Regex& op, Tensors tensors, Int threads);
Routine prepare(const SplitStrings& op, Tensors tensors, Int threads);
Routine prepare(const JoinStrings& op, Tensors tensors, Int threads);
Routine prepare(const NGrams& op, Tensors tensors, Int threads);
Routine prepare(const DecodeStrings& op, Tensors tensors, Int threads);
Routine prepare(const EncodeStrings& op, Tensors tensors, Int threads);
Routine prepare(const FindFeatures& op, Tensors tensors, Int threads);
Routine prepare(const DenseFeature& op, Tensors tensors, Int threads);
Routine prepare(const RaggedFeature& op, Tensors tensors, Int threads);
Routine prepare(const FeatureSteps& op, Tensors tensors, Int threads);

/// A MatMul that has a `row_limit`.
Routine prepare_rounded_rows(const MatMul& op, Tensors tensors, Int threads);

}  // namespace tfc::portable
