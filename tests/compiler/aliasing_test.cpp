// State, carried values and outputs that are slices, concats and views of each other.

#include <gtest/gtest.h>

#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

/// Two new values, from two old ones of shapes 4x4 and 2x4 and a 2x4 tensor.
using Exchange = Exprs (*)(Expr large, Expr small, Expr x);

Expr rows(Expr x, Int start, Int count, Int step = 1) {
  return slice_along(x, 0, start, count, step);
}

// They only move data, or negate it, so the results must be exact.
constexpr auto kExchanges = std::to_array<Exchange>({
    [](Expr large, Expr, Expr) { return Exprs{-large, rows(large, 1, 2)}; },
    [](Expr large, Expr, Expr) { return Exprs{-large, rows(large, 0, 2, 2)}; },
    [](Expr large, Expr, Expr) { return Exprs{-large, rows(rows(large, 1, 3), 1, 2)}; },
    [](Expr large, Expr, Expr) { return Exprs{-large, rows(transpose(large, {1, 0}), 2, 2)}; },
    [](Expr large, Expr, Expr) {
      return Exprs{-large, reshape(rows(reshape(large, {16}), 3, 8), {2, 4})};
    },
    [](Expr large, Expr small, Expr) { return Exprs{transpose(large, {1, 0}), small}; },
    [](Expr large, Expr, Expr x) {
      return Exprs{concat({rows(large, 2, 2), x}, 0), rows(large, 0, 2)};
    },
    [](Expr large, Expr small, Expr) {
      return Exprs{concat({-small, -rows(large, 0, 2)}, 0), -rows(large, 2, 2)};
    },
    [](Expr large, Expr small, Expr) {
      const Expr all = concat({-small, -large}, 0);
      return Exprs{rows(all, 0, 4), rows(all, 3, 2)};
    },
});

TEST(Aliasing, VariablesTakeOldValues) {
  for (const Exchange& exchange : kExchanges) {
    for (const Ints& order : {Ints{0, 1}, Ints{1, 0}}) {
      TestGraph g;
      const Exprs variables = {g.variable({4, 4}), g.variable({2, 4})};
      const Exprs next = exchange(variables[0], variables[1], g.input({2, 4}));
      for (const Int index : order) g.assign(variables[index], next[index]);
      g.add_outputs({rows(variables[0], 1, 2), variables[1]});
      EXPECT_EQ(g.error_of(g.compiled(host_options())), 0) << &exchange - kExchanges.data();
    }
  }
}

TEST(Aliasing, CarriedValuesTakeOldValues) {
  for (const Exchange& exchange : kExchanges) {
    TestGraph g;
    const Expr x = -g.input({2, 4});
    const Exprs last = g.loop(g.integer(3), {g.input({4, 4}), x}, {x},
                              [&](TestGraph&, const Exprs& carried, const Exprs& captured) {
                                return exchange(carried[0], carried[1], captured[0]);
                              });
    g.add_outputs({concat({last[0], x, last[1]}, 0), rows(last[0], 1, 2)});
    EXPECT_EQ(g.error_of(g.compiled(host_options())), 0) << &exchange - kExchanges.data();
  }
}

}  // namespace
}  // namespace tfc::test
