// How XLA makes random values of Philox's bits on a CPU, where that differs from TensorFlow's own
// kernels. TensorFlow leaves a function with jit_compile=True to XLA.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

/// Whether XLA draws the node's values. It refuses a node for which that is not certain.
bool is_drawn_by_xla(const NodeContext& node);

/// XLA takes only the lower 32 bits of each of a seed's numbers.
inline Expr xla_seed(Expr seed) { return cast(cast(seed, DType::U32), DType::I64); }

/// From 0 to 1, for `bits` of 32, or of 64 for a float64.
Expr xla_fractions(Expr bits, DType dtype);
/// XLA computes bfloat16 values in float32, and then cuts off their lower half.
inline DType xla_working_dtype(DType dtype) { return dtype == DType::BF16 ? DType::F32 : dtype; }
Expr xla_narrowed(Expr values, DType dtype);

/// Where each normal value of `shape`, in row-major order, finds its two fractions.
struct NormalPlaces {
  Expr of_radius;
  Expr of_angle;
  Expr takes_sine;
};
/// The places are below twice the number of values.
NormalPlaces xla_normal_places(Graph& graph, const Dims& shape);

/// One value within two deviations for each fraction.
Expr xla_truncated_normals(Expr fractions);

/// Samples by Gumbel's trick. `fractions` has one for each row of logits, sample and class.
Expr xla_samples(Expr logits, Expr fractions);

}  // namespace tfc::tf
