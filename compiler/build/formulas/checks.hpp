// Checks of operands, which refuse a layer at compile time or fail its run.
#pragma once

#include "compiler/ir/expr.hpp"

namespace tfc {

/// Fails if a table of `entries` numbers is too large to be built at compile time.
void check_table_size(Int entries);
/// Fails if a lowering would have to repeat its ops too many times.
void check_unrolled(Int times);
void expect_rank(Expr x, Int rank, std::string_view what);
/// Refuses the node if any of these sizes varies.
void expect_fixed(const Dims& sizes, std::string_view what);
/// Fails the run unless all of `conditions` hold.
void check_all(Expr conditions, std::string message);
/// The tensors, which must have one shape in every run, with that as their type.
Exprs of_one_shape(Exprs tensors, const std::string& message);
/// `axis`, which may count from the end, as a dimension below `rank`.
Int dimension_of(Int axis, Int rank);

}  // namespace tfc
