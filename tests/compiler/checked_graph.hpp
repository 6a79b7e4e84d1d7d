// A graph whose plan has given the values of the interpreted graph, and what became of its ops.
#pragma once

#include <gtest/gtest.h>

#include "compiler/pipeline.hpp"
#include "tests/support/step_trial.hpp"

namespace tfc::test {

using Names = std::vector<std::string>;

class CheckedGraph {
 public:
  explicit CheckedGraph(const Build& build) {
    g_.add_outputs(build(g_));
    EXPECT_LT(g_.error_of(g_.compiled(host_options())), 1e-5);
  }

  Names steps() const { return step_names(g_.compiled(host_options())); }

  /// The values that ops of this name make once the graph is rewritten.
  std::vector<Shape> results_of(std::string_view op) {
    Graph graph = g_.graph();
    rewrite(graph);
    std::vector<Shape> shapes;
    for (const NodeId id : graph.ordered_nodes()) {
      if (graph.node(id).op.name() == op)
        shapes.push_back(graph.value(graph.node(id).outputs[0]).type.shape.fixed());
    }
    return shapes;
  }
  bool has(std::string_view op) { return !results_of(op).empty(); }

 private:
  TestGraph g_;
};

inline Expr image(TestGraph& g) { return g.input({1, 6, 6, 4}); }
inline Expr convolved(TestGraph& g) { return g.convolve(image(g), {3, 3}, 6); }

}  // namespace tfc::test
