// The rewrites for decoders. Each test builds a graph that one takes, and others that it must not.

#include <gtest/gtest.h>

#include "compiler/rewrite/views.hpp"
#include "tests/compiler/checked_graph.hpp"

namespace tfc::test {
namespace {

Expr root_mean_square(Expr x, Int axis) {
  return apply(Function::Sqrt, {reduce(x * x, Reduction::Mean, {axis}) + 1e-3});
}

TEST(Decoders, RmsNormIsOneStep) {
  const auto normalized = [](Int axis, bool is_own) {
    return CheckedGraph([=](TestGraph& g) {
      const Expr x = g.input({5, 40});
      return Exprs{g.weights({40}) * ((is_own ? x : g.input({5, 40})) / root_mean_square(x, axis))};
    });
  };
  EXPECT_EQ(normalized(1, true).steps(), Names{"RmsNorm+Mul"});
  EXPECT_FALSE(normalized(0, true).has("RmsNorm"));
  EXPECT_FALSE(normalized(1, false).has("RmsNorm"));
}

TEST(Decoders, RotationCopiesNothing) {
  const auto rotated = [](Int first, bool is_own) {
    return CheckedGraph([=](TestGraph& g) {
      const Expr x = apply(Function::Tanh, {g.input({3, 4, 32})});
      const Expr turned =
          concat({-slice_along(x, 2, first, 32 - first), slice_along(x, 2, 0, first)}, 2);
      return Exprs{g.weights({3, 1, 32}) * turned + (is_own ? x : x * x) * g.weights({3, 1, 32})};
    });
  };
  EXPECT_EQ(rotated(16, true).steps(), (Names{"Tanh", "Mul+Mul+Add"}));
  EXPECT_TRUE(rotated(8, true).has("Concat"));
  EXPECT_TRUE(rotated(16, false).has("Concat"));
}

using ScoreOps = std::function<Expr(TestGraph&, Expr)>;

CheckedGraph attention(Int queries, const ScoreOps& between, bool has_dense_keys = true) {
  return CheckedGraph([=](TestGraph& g) {
    const Expr keys =
        has_dense_keys ? matrix_transpose(g.input({2, 70, 16})) : g.input({2, 16, 70});
    const Expr scores = between(g, make(MatMul{}, {g.input({2, queries, 16}), keys}));
    return Exprs{make(MatMul{}, {make(Softmax{}, {scores}), g.input({2, 70, 24})})};
  });
}

TEST(Decoders, AFewQueriesAttendInOneStep) {
  const ScoreOps all = [](TestGraph& g, Expr scores) {
    return select(g.input({1, 1, 70}, DType::Bool), -30,
                  g.input({2, 1, 70}) + scores / 4 - g.input({1}));
  };
  EXPECT_TRUE(attention(1, all).has("Attend"));
  EXPECT_TRUE(attention(4, all).has("Attend"));
  EXPECT_FALSE(attention(5, all).has("Attend"));
  EXPECT_FALSE(attention(1, all, false).has("Attend"));
  for (const ScoreOps& other : std::initializer_list<ScoreOps>{
           [](TestGraph& g, Expr scores) { return (scores + g.input({70})) * 0.5; },
           [](TestGraph& g, Expr scores) { return scores * g.input({70}); },
           [](TestGraph& g, Expr scores) { return g.input({70}) - scores; },
           [](TestGraph& g, Expr scores) {
             return select(g.input({70}, DType::Bool), scores, g.input({70}));
           },
           [](TestGraph& g, Expr scores) {
             return select(g.input({70}, DType::Bool), scores, -9) + g.input({70});
           },
           [](TestGraph&, Expr scores) { return apply(Function::Tanh, {scores}); }}) {
    EXPECT_FALSE(attention(1, other).has("Attend"));
  }
}

TEST(Decoders, ViewsLeaveAttention) {
  const auto grouped = [](const Ints& order) {
    return CheckedGraph([=](TestGraph& g) {
      const Expr products = make(MatMul{}, {g.input({3, 60, 16}), g.input({3, 16, 50})});
      const Expr scores = reshape(products, {3, 3, 20, 50}) + g.input({20, 50});
      const Expr weights = reshape(transpose(make(Softmax{}, {scores}), order), {3, 60, 50});
      return Exprs{make(MatMul{}, {weights, g.input({3, 50, 8})})};
    });
  };
  EXPECT_EQ(grouped({0, 2, 1, 3}).results_of("MatMul"),
            (std::vector{Shape{3, 3, 20, 50}, Shape{3, 3, 20, 8}}));
  // This one gives the rows to other heads.
  EXPECT_EQ(grouped({1, 0, 2, 3}).results_of("MatMul"),
            (std::vector{Shape{3, 60, 50}, Shape{3, 60, 8}}));
}

TEST(Decoders, RepeatedHeadsAreNotCopied) {
  const auto repeated = [](bool is_interleaved) {
    return CheckedGraph([=](TestGraph& g) {
      const auto cache = [&] {
        const Dims once = is_interleaved ? Dims{2, 1, 40, 16} : Dims{1, 2, 40, 16};
        const Dims spread = is_interleaved ? Dims{2, 3, 40, 16} : Dims{3, 2, 40, 16};
        return reshape(broadcast_to(g.input(once), spread), {6, 40, 16});
      };
      const Expr scores = make(MatMul{}, {g.input({6, 1, 16}), matrix_transpose(cache())});
      return Exprs{make(MatMul{}, {make(Softmax{}, {scores + g.input({6, 1, 40})}), cache()})};
    });
  };
  EXPECT_EQ(repeated(true).steps(), Names{"Attend"});
  EXPECT_TRUE(repeated(false).has("Slice"));
}

TEST(Decoders, ATiedTableIsStoredOnce) {
  for (const Int rows : {1, 40}) {
    TestGraph g;
    const Expr table = g.weights({300, 48});
    const Expr x = make(Gather{}, {table, g.input({2, rows}, DType::I32)});
    // The scale would otherwise be folded into the weights.
    g.add_outputs({make(MatMul{}, {x, with_rank(matrix_transpose(table), 3)}) * 0.3, x});
    EXPECT_LT(g.error_of(g.compiled(host_options())), 1e-5);
    EXPECT_LT(g.compiled(host_options()).weights.size(), 1.1 * 300 * 48 * sizeof(float));
  }
}

}  // namespace
}  // namespace tfc::test
