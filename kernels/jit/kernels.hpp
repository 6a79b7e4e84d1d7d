// The kernels whose code is generated at load. Their anchors compute in
// float32, and products and means also with wide sums. The elementwise ops around them take any
// dtype of up to 32 bits.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::jit {

/// A chain of elementwise ops.
extern const Kernel kElementwise;
/// A matrix product or a 1x1 convolution, with elementwise ops before and after it.
extern const Kernel kMatMul;
/// kMatMul's step with constant weights, and then a reduction of its rows.
extern const Kernel kMatMulReduce;
/// A direct, depthwise or transposed convolution or a pooling, with elementwise ops after it.
extern const Kernel kWindow;
/// Several of kWindow's stages, row by row, so that what passes between them stays in cache.
extern const Kernel kDepthFirst;
/// A convolution by Winograd's method, on tiles of up to four and of two outputs a side.
extern const Kernel kWinograd4;
extern const Kernel kWinograd2;
/// kMatMul's step with constant float32 weights, by Winograd's inner product. It rounds well only
/// if their columns are dense, with norms near 1. Only a target with add pipes gets an offer.
extern const Kernel kWinogradMatMul;
/// A matrix product with constant weights of 16, 8 or 4 bits, with elementwise ops before and
/// after.
extern const Kernel kNarrowMatMul;
/// Softmax or Normalize, with elementwise ops before and after it.
extern const Kernel kNormalization;
/// MatMul, Softmax and MatMul, one head at a time.
extern const Kernel kAttention;
/// Attend, with code that serves every length.
extern const Kernel kAttend;
/// A reduction that keeps the innermost dimension.
extern const Kernel kReduce;
/// A reduction of the innermost dimensions, or the position of their greatest value, with
/// elementwise ops before it.
extern const Kernel kReduceRows;
/// Normalize by groups, with elementwise ops after it.
extern const Kernel kGroupNorm;
/// Resize or Resample, with elementwise ops before and after it, and then kReduceRows's.
extern const Kernel kResize;
/// Elementwise ops on gathered rows.
extern const Kernel kLookup;

}  // namespace tfc::jit
