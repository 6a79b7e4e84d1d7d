#include "tests/support/test_graph.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/import/control/scope.hpp"
#include "compiler/import/op_table.hpp"
#include "runtime/stored_step.hpp"
#include "tools/runner.hpp"

namespace tfc::test {
namespace {

Ints over_space(Expr x, Int value) {
  Ints list(x.rank(), value);
  list.front() = list.back() = 1;
  return list;
}

}  // namespace

Expr TestGraph::input(const Shape& shape, DType dtype) {
  return {graph_,
          graph_.add_input(text("x{}_{}", graph_.inputs().size(), generator_()), {dtype, shape})};
}

Expr TestGraph::weights(const Shape& shape, double size) {
  std::uniform_real_distribution<double> uniform(-size, size);
  std::vector<double> values(product(shape));
  std::ranges::generate(values, [&] { return uniform(generator_); });
  return constant(graph_, {DType::F32, shape}, values);
}

Expr TestGraph::ints(const Ints& values) {
  return constant(graph_, {DType::I32, {std::ssize(values)}}, values);
}

Exprs TestGraph::ops(const std::string& name, const Exprs& inputs, const Attributes& attributes) {
  tf::Model model;
  const Int number = model.add(
      {.op = name,
       .attributes = std::make_shared<tf::Attributes>(attributes.begin(), attributes.end())});
  const std::set<std::string> no_state;
  tf::Scope scope(graph_, no_state);
  tf::NodeContext context(scope, model, number, {inputs.begin(), inputs.end()});
  const tf::OpRow& row = *tf::find_op(name);
  Exprs results =
      row.lower ? row.lower(context) : Exprs{std::get<Expr>(row.lower_data(context)[0])};
  context.check_all_read();
  return results;
}

Expr TestGraph::convolve(Expr x, const Shape& window, Int channels, Int stride) {
  Shape filter = window;
  filter.push_back(x.shape().back());
  const double size = std::sqrt(3 / static_cast<double>(product(filter)));
  filter.push_back(channels);
  return op(window.size() == 2 ? "Conv2D" : "Conv3D", {x, weights(filter, size)},
            {{"strides", over_space(x, stride)}, {"padding", "SAME"}});
}

Expr TestGraph::depthwise(Expr x, Int size, Int stride) {
  return op("DepthwiseConv2dNative", {x, weights({size, size, x.shape().back(), 1})},
            {{"strides", over_space(x, stride)}, {"padding", "SAME"}});
}

Expr TestGraph::pool(const std::string& name, Expr x, Int size, Int stride, const char* padding) {
  return op(
      name, {x},
      {{"ksize", over_space(x, size)}, {"strides", over_space(x, stride)}, {"padding", padding}});
}

void TestGraph::add_outputs(const Exprs& outputs) {
  for (const Expr output : outputs)
    graph_.add_output(text("y{}", graph_.outputs().size()), output.id());
  graph_.remove_unread({});
}

CompiledPlan TestGraph::compiled(const CompileOptions& options) const {
  return compile({{.name = "main", .graph = graph_}}, options);
}

double TestGraph::error_of(CompiledPlan plan) const {
  CompileOptions plain = host_options();
  plain.optimizes = false;
  std::array runners = {Runner(std::move(plan)), Runner(compiled(plain))};
  for (Runner& runner : runners) {
    runner.read_inputs({});
    for (const Array& output : runner.outputs())
      std::ranges::fill(output.data.bytes(), std::byte{0xFF});
    runner.executor().poison();
    runner.executor().run();
  }
  double error = 0;
  for (const auto& [actual, expected] :
       std::views::zip(runners[0].outputs(), runners[1].outputs())) {
    const bool has_nan =
        std::ranges::any_of(expected.doubles(), [](double value) { return std::isnan(value); });
    error = std::max(error, has_nan ? HUGE_VAL : relative_error(actual, expected, 1));
  }
  return error;
}

CompileOptions options_for(const Isa& isa, Int threads, OnednnPolicy onednn) {
  return {.target = host_target(isa, threads), .kernels = kernel_table(onednn), .onednn = onednn};
}

CompileOptions host_options() { return options_for(host_isa(), 1); }

std::vector<Isa> host_isas() {
  return {kAllIsas.begin(), std::ranges::find(kAllIsas, host_isa()) + 1};
}

std::vector<std::string> step_names(const CompiledPlan& compiled) {
  std::vector<std::string> names;
  const Entry& entry = *compiled.plan.entries[0];
  for (const StoredStep* step : kernel_steps(entry.steps))
    names.push_back(UnpackedStep(entry, *step).step.name());
  return names;
}

}  // namespace tfc::test
