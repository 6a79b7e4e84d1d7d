#include "compiler/ir/row_independence.hpp"

#include <gtest/gtest.h>

#include "compiler/ir/sizes.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

/// Of `x`, which is [batch, length, 6].
using Model = std::function<Expr(TestGraph& g, Expr x)>;

bool is_independent(const Model& model) {
  TestGraph g;
  const Dim batch = g.range(1, 8);
  g.add_outputs({model(g, g.input({batch, g.range(1, 5), 6}))});
  return has_independent_rows(g.graph());
}

Expr with_first_of(Expr row, Expr x) {
  Dims shape = row.shape();
  shape[0] = x.shape()[0];
  return broadcast_to(row, shape);
}

Expr flat_rows(Expr x) { return reshape(x, {x.shape()[0] * x.shape()[1], 6}); }

Expr in_loop(TestGraph& g, Expr times, Expr x, const std::function<Expr(Expr)>& step) {
  return g.loop(times, {x}, {}, [&](TestGraph&, const Exprs& carried, const Exprs&) {
    return Exprs{step(carried[0])};
  })[0];
}

Expr count_in(Expr x) {
  return reshape(cast(reduce(x, Reduction::Max, {0, 1, 2}), DType::I32), {});
}

TEST(RowIndependence, HoldsWhereEachRowIsComputedAlone) {
  const std::map<std::string, Model> models = {
      {"dense", [](TestGraph& g, Expr x) { return g.op("BatchMatMulV2", {x, g.weights({6, 3})}); }},
      {"attention",
       [](TestGraph& g, Expr x) {
         const Expr scores = make(MatMul{}, {x, transpose(x, {0, 2, 1})});
         return make(MatMul{}, {g.op("Softmax", {scores}), x});
       }},
      {"rows merged with the length, and apart again",
       [](TestGraph&, Expr x) { return reshape(make(Softmax{}, {flat_rows(x)}), x.shape()); }},
      {"time first",
       [](TestGraph&, Expr x) {
         const Expr by_time = transpose(x, {1, 0, 2});
         return transpose(reshape(-flat_rows(by_time), by_time.shape()), {1, 0, 2});
       }},
      {"a token for each row",
       [](TestGraph& g, Expr x) { return concat({with_first_of(g.weights({1, 1, 6}), x), x}, 1); }},
      {"a mean over the length",
       [](TestGraph& g, Expr x) { return g.op("Mean", {x, g.integer(1)}); }},
      {"an embedding",
       [](TestGraph& g, Expr x) {
         return g.op("GatherV2", {g.weights({9, 4}), cast(x, DType::I32), g.integer(0)});
       }},
      {"a loop of a fixed length", [](TestGraph& g, Expr x) {
         return in_loop(g, g.integer(3), x, [](Expr value) { return value * value; });
       }}};
  for (const auto& [name, model] : models) EXPECT_TRUE(is_independent(model)) << name;
}

TEST(RowIndependence, FailsWhereARowMeetsAnotherOrTheirNumber) {
  const std::map<std::string, Model> models = {
      {"a mean over the batch",
       [](TestGraph&, Expr x) { return x - reduce(x, Reduction::Mean, {0}); }},
      {"the size of the batch", [](TestGraph&, Expr x) { return x / x.shape()[0]; }},
      {"a running sum", [](TestGraph& g, Expr x) { return g.op("Cumsum", {x, g.integer(0)}); }},
      {"reversed", [](TestGraph& g, Expr x) { return g.op("ReverseV2", {x, g.ints({0})}); }},
      {"the first row for all",
       [](TestGraph&, Expr x) { return with_first_of(slice_along(x, 0, 0, 1), x); }},
      {"a weight for each position",
       [](TestGraph& g, Expr x) {
         return x * slice_along(g.weights({8, 1, 1}), 0, 0, x.shape()[0]);
       }},
      {"a reshape in place of a transpose",
       [](TestGraph&, Expr x) { return reshape(-transpose(x, {1, 0, 2}), x.shape()); }},
      {"a softmax across the batch",
       [](TestGraph&, Expr x) {
         return transpose(make(Softmax{}, {transpose(x, {2, 1, 0})}), {2, 1, 0});
       }},
      {"the rows' products with each other",
       [](TestGraph&, Expr x) {
         const Expr rows = reshape(slice_along(x, 1, 0, 1), {x.shape()[0], 6});
         return make(MatMul{}, {make(MatMul{}, {rows, transpose(rows, {1, 0})}), rows});
       }},
      {"rows picked by the data",
       [](TestGraph& g, Expr x) {
         const Expr picks = reshape(reduce(x, Reduction::Max, {1, 2}), {x.shape()[0]});
         return g.op("GatherV2", {x, cast(picks, DType::I32), g.integer(0)});
       }},
      {"a loop whose length the data decide",
       [](TestGraph& g, Expr x) {
         return in_loop(g, count_in(x), x, [](Expr value) { return value * value; });
       }},
      {"a loop that mixes them",
       [](TestGraph& g, Expr x) {
         return in_loop(g, g.integer(3), x,
                        [](Expr value) { return value - reduce(value, Reduction::Max, {0}); });
       }},
      {"an output with several rows for each", [](TestGraph&, Expr x) { return flat_rows(x); }}};
  for (const auto& [name, model] : models) EXPECT_FALSE(is_independent(model)) << name;
}

Expr across_rows(Expr flags, Reduction reduction) {
  return reshape(reduce(flags, reduction, {0, 1, 2}), {});
}

Expr all_positive(Expr x) { return across_rows(less(0, x), Reduction::Min); }
Expr any_positive(Expr x) { return across_rows(less(0, x), Reduction::Max); }
Expr has_small_sum(Expr x) { return less(reshape(reduce(x, Reduction::Sum, {0, 1, 2}), {}), 9); }
Expr opposite(Expr flag) { return apply(Function::Not, {flag}); }
void check_that(Expr flag) { add_op(Check{}, {flag}); }

void check_where(Expr guard, Expr flag) {
  guard.graph().set_origin({.guard = guard.id()});
  check_that(flag);
  guard.graph().set_origin({});
}

/// Adds checks of `x`.
using Checks = std::function<void(TestGraph& g, Expr x)>;

bool is_independent_with(const Checks& checks) {
  return is_independent([&](TestGraph& g, Expr x) {
    checks(g, x);
    return -x;
  });
}

TEST(RowIndependence, HoldsWhereEachRowIsCheckedAlone) {
  const std::map<std::string, Checks> cases = {
      {"all rows", [](TestGraph&, Expr x) { check_that(all_positive(x)); }},
      {"no row", [](TestGraph&, Expr x) { check_that(opposite(any_positive(x))); }},
      {"two conditions",
       [](TestGraph&, Expr x) { check_that(both(all_positive(x), all_positive(9 - x))); }},
      {"in the branch that tf.debugging makes for a failure",
       [](TestGraph&, Expr x) { check_where(opposite(all_positive(x)), all_positive(x)); }},
      {"finite numbers", [](TestGraph& g, Expr x) { g.op("CheckNumerics", {x}); }}};
  for (const auto& [name, checks] : cases) EXPECT_TRUE(is_independent_with(checks)) << name;
}

TEST(RowIndependence, FailsWhereOneRowCanGetAnotherThroughACheck) {
  const std::map<std::string, Checks> cases = {
      {"any row", [](TestGraph&, Expr x) { check_that(any_positive(x)); }},
      {"not all rows", [](TestGraph&, Expr x) { check_that(opposite(all_positive(x))); }},
      {"a sum", [](TestGraph&, Expr x) { check_that(has_small_sum(x)); }},
      {"all rows and any row",
       [](TestGraph&, Expr x) { check_that(both(all_positive(x), any_positive(x - 5))); }},
      {"the number of rows",
       [](TestGraph& g, Expr x) { check_at_most(g.graph(), 2, x.shape()[0], "too few"); }},
      {"in a branch that another row can avoid",
       [](TestGraph&, Expr x) { check_where(all_positive(x), all_positive(9 - x)); }},
      {"in a loop's body",
       [](TestGraph& g, Expr x) {
         in_loop(g, g.integer(3), x, [](Expr value) {
           check_that(has_small_sum(value));
           return value * value;
         });
       }},
      {"in a loop whose length the data decide", [](TestGraph& g, Expr x) {
         in_loop(g, count_in(x), g.weights({1, 1, 1}), [](Expr value) {
           check_that(has_small_sum(value));
           return value + 1;
         });
       }}};
  for (const auto& [name, checks] : cases) EXPECT_FALSE(is_independent_with(checks)) << name;
}

TEST(RowIndependence, EqualRangesNeedNoCommonName) {
  for (const Int most : {8, 7}) {
    TestGraph g;
    const Expr first = g.input({g.range(1, 8), 3});
    g.add_outputs({g.op("AddV2", {first, g.input({g.range(1, most), 3})})});
    EXPECT_EQ(has_independent_rows(g.graph()), most == 8);
  }
}

TEST(RowIndependence, NeedsARangedBatchAndNoState) {
  TestGraph fixed;
  fixed.add_outputs({-fixed.input({4, 3})});
  EXPECT_FALSE(has_independent_rows(fixed.graph()));

  TestGraph counting;
  const Expr count = counting.variable({1, 3});
  counting.assign(count, count + 1);
  counting.add_outputs({counting.input({counting.range(1, 8), 3}) + count});
  EXPECT_FALSE(has_independent_rows(counting.graph()));
}

}  // namespace
}  // namespace tfc::test
