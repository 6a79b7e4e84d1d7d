// Which layers take Winograd's inner product, and what that does to the other variants.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "kernels/machine/named_targets.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

constexpr Int kWidth = 256;

/// Random weights, as `change(row, column, weight)` makes them.
using WeightChange = std::function<double(Int, Int, double)>;

double unchanged(Int /*row*/, Int /*column*/, double weight) { return weight; }
double of_unlike_columns(Int /*row*/, Int column, double weight) {
  return weight * std::pow(1.05, 40 - column);
}

Expr square_layer(TestGraph& g, Dim rows, const WeightChange& change) {
  std::vector<double> weights = g.weights({kWidth, kWidth}, 0.1).doubles();
  for (Int i = 0; i < std::ssize(weights); ++i)
    weights[i] = change(i / kWidth, i % kWidth, weights[i]);
  return make(MatMul{}, {g.input({rows, kWidth}),
                         constant(g.graph(), {DType::F32, {kWidth, kWidth}}, weights)});
}

CompileOptions for_zen5_and_others() {
  return {.target = usual_target(kZen5Isa, 1),
          .lesser_targets = {usual_target(kAvx2Isa, 1), usual_target(kAvx512Isa, 1)},
          .kernels = kernel_table(OnednnPolicy::kNever)};
}

bool has_pairs(const StoredPlan& plan) {
  return std::ranges::contains(plan.entries[0]->steps, "jit.winograd_matmul", &StoredStep::kernel);
}

bool takes_pairs(const std::function<Expr(TestGraph&)>& build,
                 const CompileOptions& options = for_zen5_and_others()) {
  TestGraph g;
  g.add_outputs({build(g)});
  return has_pairs(g.compiled(options).better.back());
}

bool takes_pairs_with(const WeightChange& change) {
  return takes_pairs([&](TestGraph& g) { return square_layer(g, 400, change); });
}

TEST(PairedSums, OnlyDenseLearnedWeightsTakeThem) {
  EXPECT_TRUE(takes_pairs_with(unchanged));
  EXPECT_TRUE(takes_pairs_with(of_unlike_columns));
  EXPECT_FALSE(
      takes_pairs_with([](Int row, Int column, double w) { return row <= column ? w : 0; }));
  EXPECT_FALSE(takes_pairs_with([](Int row, Int, double w) { return row < 16 ? w * 1e-6 : w; }));
  EXPECT_FALSE(takes_pairs_with([](Int, Int column, double w) { return column == 3 ? 0 : w; }));
  EXPECT_FALSE(takes_pairs_with([](Int, Int, double w) { return w < 0 ? -1 : 1; }));
  EXPECT_FALSE(takes_pairs_with([](Int, Int, double w) { return w * 1e20; }));
  EXPECT_FALSE(takes_pairs_with([](Int row, Int, double w) { return row == 3 ? HUGE_VAL : w; }));
}

TEST(PairedSums, NotWhereTheyGainLittleOrZerosMatterOrWinogradIsOff) {
  const auto layer = [](TestGraph& g) { return square_layer(g, 400, unchanged); };
  EXPECT_FALSE(takes_pairs([](TestGraph& g) { return square_layer(g, 4, unchanged); }));
  EXPECT_FALSE(takes_pairs([&](TestGraph& g) { return less(0, layer(g)); }));
  EXPECT_FALSE(takes_pairs([&](TestGraph& g) {
    return g.convolve(reshape(layer(g), {1, 20, 20, kWidth}), {5, 5}, kWidth, 2);
  }));
  CompileOptions options = for_zen5_and_others();
  options.allows_winograd = false;
  EXPECT_FALSE(takes_pairs(layer, options));
}

TEST(PairedSums, ScaledColumnsAreRightAndStoredOnce) {
  TestGraph many_rows;
  many_rows.add_outputs({square_layer(many_rows, many_rows.range(1, 2000), of_unlike_columns)});
  TestGraph one_row;
  one_row.add_outputs({square_layer(one_row, 1, of_unlike_columns)});
  const CompiledPlan both =
      compile({{"prefill", many_rows.graph()}, {"decode", one_row.graph()}}, for_zen5_and_others());
  EXPECT_TRUE(has_pairs(both.better.back()));
  EXPECT_LT(both.weights.size(), kWidth * (kWidth + 8) * Int{sizeof(float)});

  if (!host_has(kAvx2Isa)) return;
  TestGraph g;
  g.add_outputs({square_layer(g, 400, of_unlike_columns) + g.weights({kWidth})});
  EXPECT_LT(g.error_of(g.compiled(for_zen5_and_others())), 2e-6);
}

TEST(PairedSums, ADeepLayerIsSplitUnlessAnotherEntryWouldKeepItWhole) {
  constexpr Int kDepth = 3072;
  const auto deep_layer = [](TestGraph& g, Int rows) {
    g.add_outputs({make(MatMul{}, {g.input({rows, kDepth}), g.weights({kDepth, kWidth}, 0.05)})});
  };
  TestGraph many_rows;
  deep_layer(many_rows, 300);
  const CompiledPlan alone = many_rows.compiled(for_zen5_and_others());
  EXPECT_EQ(std::ranges::count(alone.better.back().entries[0]->steps, "jit.winograd_matmul",
                               &StoredStep::kernel),
            3);

  TestGraph one_row;
  deep_layer(one_row, 1);
  const CompiledPlan both =
      compile({{"prefill", many_rows.graph()}, {"decode", one_row.graph()}}, for_zen5_and_others());
  EXPECT_EQ(both.weights.size(), kDepth * kWidth * Int{sizeof(float)});
}

}  // namespace
}  // namespace tfc::test
