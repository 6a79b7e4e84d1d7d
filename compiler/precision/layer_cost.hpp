// What a layer would cost in each of its possible forms.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

/// The product with these sums. A convolution also gets the rest.
Op with_sums(const Op& product, Sums sums, Int sum_bits = 0, Vector<std::uint8_t> padding = {});

/// Whether `sign_bytes` will give a product of these dtypes, with constant weights, a signed input.
bool will_be_signed(const Op& product, DType x, DType weights, const Isa& isa);

/// The cycles of a product with constant weights, with the usual ops from its sums to the input of
/// a layer like it.
double layer_cost(const Op& product, const SymbolicType& x, const SymbolicType& weights,
                  const CompileOptions& options);

/// The share of the multiply-adds of the graph's products that is in a reduced precision.
double reduced_share_of_work(const Graph& graph);

}  // namespace tfc
