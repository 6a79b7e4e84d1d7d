// Builds graphs from TensorFlow's ops, and runs them optimized and not.
#pragma once

#include <random>

#include "compiler/compile.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/ir/expr.hpp"
#include "kernels/machine/host.hpp"

namespace tfc::test {

/// An attribute's value, written as a literal.
struct Literal : tf::Attribute {
  // NOLINTBEGIN(google-explicit-constructor)
  Literal(Int value) { ints = {value}; }
  Literal(int value) { ints = {value}; }
  Literal(Ints values) { ints = std::move(values); }
  Literal(double value) { floats = {static_cast<float>(value)}; }
  Literal(const char* value) { strings = {value}; }
  Literal(std::vector<std::string> values) { strings = std::move(values); }
  Literal(DType value) { types = {{.dtype = value}}; }
  // NOLINTEND(google-explicit-constructor)
};
using Attributes = std::map<std::string, Literal>;

class TestGraph {
 public:
  explicit TestGraph(unsigned seed = 0) : generator_(seed) {}
  TestGraph(const TestGraph&) = delete;
  TestGraph& operator=(const TestGraph&) = delete;
  ~TestGraph() = default;

  Graph& graph() { return graph_; }
  std::mt19937& generator() { return generator_; }

  /// A size that varies from run to run.
  Dim range(Int least, Int most);
  Expr input(const Dims& shape, DType dtype = DType::F32);
  /// A random constant, uniform within ±`size`.
  Expr weights(const Dims& shape, double size = 0.5);
  Expr ints(const Dims& values);
  Expr integer(Int value) { return reshape(ints({value}), {}); }

  /// The results of a TensorFlow op, as the importer lowers it.
  Exprs ops(const std::string& name, const Exprs& inputs, const Attributes& attributes = {});
  Expr op(const std::string& name, const Exprs& inputs, const Attributes& attributes = {}) {
    return ops(name, inputs, attributes)[0];
  }

  /// A 2-D or 3-D convolution with SAME padding and weights that keep the size of values.
  Expr convolve(Expr x, const Shape& window, Dim channels, Int stride = 1);
  Expr depthwise(Expr x, Int size, Int stride = 1);
  Expr pool(const std::string& name, Expr x, Int size, Int stride, const char* padding = "SAME");

  /// A state variable with a random initial value.
  Expr variable(const Shape& shape);
  /// Gives a variable its value for the next run.
  void assign(Expr variable, Expr value);

  /// Gives the next carried values. Inputs that it adds to `body` become inputs of this graph.
  using Body = std::function<Exprs(TestGraph& body, const Exprs& carried, const Exprs& captured)>;
  /// The carried values after `times` iterations.
  Exprs loop(Expr times, const Exprs& carried, const Exprs& captured, const Body& iteration);

  void add_outputs(const Exprs& outputs);
  CompiledPlan compiled(const CompileOptions& options) const;
  /// The largest difference of `plan`, or of the -O0 plan, from the interpreted graph, as a share
  /// of a result's largest value or of 1. The working memory starts as NaN. A graph with state is
  /// run three times, on different inputs, and its variables count as results.
  double error_of(CompiledPlan plan) const;

 private:
  Graph graph_;
  std::mt19937 generator_;
};

CompileOptions options_for(const Isa& isa, Int threads, OnednnPolicy onednn = OnednnPolicy::kAuto);
/// The defaults for this CPU, on one thread.
CompileOptions host_options();
/// NEON; or else AVX2, and AVX-512 if this CPU has it.
std::vector<Isa> host_isas();
/// Also those that only add dot products.
std::vector<Isa> all_host_isas();
/// The ops of each step, such as "Convolution+Add+Relu".
std::vector<std::string> step_names(const CompiledPlan& compiled);

}  // namespace tfc::test
