#include "compiler/build/formulas/checks.hpp"

#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

void check_table_size(Int entries) {
  require(entries >= 0, "a size is negative");
  check_limit(entries, kMaxFoldedBytes / 32, "entries in a table that is made at compile time");
}

void check_unrolled(Int times) { check_limit(times, Int{1} << 12, "repetitions within one op"); }

void expect_rank(Expr x, Int rank, std::string_view what) {
  if (x.rank() != rank)
    fail("its {} must have rank {}, not shape {}", what, rank, to_string(x.shape()));
}

void expect_fixed(const Dims& sizes, std::string_view what) {
  if (!sizes.varies()) return;
  fail(
      "{} varies ({}), and this op needs it fixed; give the input that it comes from one size with "
      "--input, or compile an --entry for each size",
      what, to_string(sizes));
}

void check_all(Expr conditions, std::string message) {
  if (conditions.count().is(0)) return;
  add_op(Check{.message = std::move(message)},
         {reduce(conditions, Reduction::Min, iota(conditions.rank()))});
}

Exprs of_one_shape(Exprs tensors, const std::string& message) {
  Dims common = tensors[0].shape();
  for (const Expr tensor : tensors) {
    for (auto [chosen, own] : std::views::zip(common, tensor.shape()))
      chosen = chosen.varies() && !own.varies() ? own : chosen;
  }
  for (Expr& tensor : tensors) tensor = conformed(tensor, common, message);
  return tensors;
}

Int dimension_of(Int axis, Int rank) {
  require(-rank <= axis && axis < rank, "axis {} does not exist at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace tfc
