#include "tests/support/test_graph.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "kernels/machine/named_targets.hpp"
#include "runtime/load/stored_step.hpp"
#include "schema/sizes/size_table.hpp"
#include "tests/support/interpreter.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

Ints over_space(Expr x, Int value) {
  Ints list(x.rank(), value);
  list.front() = list.back() = 1;
  return list;
}

Array array_of(const SymbolicType& type, std::span<const std::byte> bytes) {
  Array array(type.fixed());
  std::ranges::copy(bytes.first(array.type.bytes()), array.data.data());
  return array;
}

double error_between(const Array& actual, const Array& expected) {
  const bool has_nan =
      std::ranges::any_of(expected.doubles(), [](double value) { return std::isnan(value); });
  return has_nan ? HUGE_VAL : relative_error(actual, expected, 1);
}

/// The interpreter's value of each state variable.
using Variables = std::map<std::string, ConstantData>;

/// Fills the runner's inputs, and returns the same for the interpreter.
std::vector<ConstantData> draw_inputs(const Graph& graph, const Variables& variables,
                                      Runner& runner, std::mt19937& generator) {
  std::vector<ConstantData> inputs;
  for (auto port = runner.inputs().begin(); const NamedValue& input : graph.inputs()) {
    if (input.is_state()) {
      inputs.push_back(variables.at(input.name));
      continue;
    }
    Array array = random_array(port->type, generator);
    std::ranges::copy(array.data.bytes(), (port++)->data.data());
    inputs.push_back(std::make_shared<Buffer>(std::move(array.data)));
  }
  return inputs;
}

double error_of_run(const Graph& graph, Variables& variables, Runner& runner,
                    std::mt19937& generator) {
  const auto results = interpret(graph, draw_inputs(graph, variables, runner, generator));
  for (const Array& output : runner.outputs())
    std::ranges::fill(output.data.bytes(), std::byte{0xFF});
  Executor& executor = runner.executor();
  executor.poison();
  executor.run();

  double error = 0;
  for (auto port = runner.outputs().begin();
       const auto& [output, expected] : std::views::zip(graph.outputs(), results)) {
    if (output.is_state()) variables[output.name] = expected;
    const std::span<const std::byte> actual =
        output.is_state()
            ? executor.state()->variable(executor.find_port(PortKind::kState, output.name))
            : (port++)->data.bytes();
    const SymbolicType& type = graph.value(output.value).type;
    error =
        std::max(error, error_between(array_of(type, actual), array_of(type, expected->bytes())));
  }
  return error;
}

double error_over_runs(const Graph& graph, CompiledPlan plan) {
  Variables variables;
  std::string names;
  for (const NamedValue& input : graph.inputs()) {
    if (input.is_state()) variables[input.name] = input.initial;
    names += input.name;
  }
  std::seed_seq seed(names.begin(), names.end());
  std::mt19937 generator(seed);
  Runner runner(std::move(plan));
  double error = 0;
  for (Int runs = variables.empty() ? 1 : 3; runs > 0; --runs)
    error = std::max(error, error_of_run(graph, variables, runner, generator));
  return error;
}

}  // namespace

Dim TestGraph::range(Int least, Int most) {
  return graph_.sizes().add_symbol(SizeKind::Given, least, most, "");
}

Expr TestGraph::input(const Dims& shape, DType dtype) {
  return {graph_,
          graph_.add_input(text("x{}_{}", graph_.inputs().size(), generator_()), {dtype, shape})};
}

Expr TestGraph::weights(const Dims& shape, double size) {
  std::uniform_real_distribution<double> uniform(-size, size);
  std::vector<double> values(product(shape).fixed());
  std::ranges::generate(values, [&] { return uniform(generator_); });
  return constant(graph_, {DType::F32, shape.fixed()}, values);
}

Expr TestGraph::ints(const Dims& values) {
  return constant(graph_, {DType::I32, {std::ssize(values)}}, values.fixed());
}

Exprs TestGraph::ops(const std::string& name, const Exprs& inputs, const Attributes& attributes) {
  tf::Model model;
  const Int number = model.add(
      {.op = name,
       .attributes = std::make_shared<tf::Attributes>(attributes.begin(), attributes.end())});
  const std::set<std::string> no_state;
  BoundsInUse bounds;
  tf::DatumScope scope(graph_, no_state, bounds);
  tf::NodeContext context(scope, model, number, {inputs.begin(), inputs.end()});
  const tf::OpRow& row = *tf::find_op(name);
  Exprs results =
      row.lower ? row.lower(context) : Exprs{std::get<Expr>(row.lower_data(context)[0])};
  context.check_all_read();
  return results;
}

Expr TestGraph::convolve(Expr x, const Shape& window, Dim channels, Int stride) {
  Dims filter = window;
  filter.push_back(x.shape().back());
  const double size = std::sqrt(3 / static_cast<double>(product(filter).fixed()));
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

Expr TestGraph::variable(const Shape& shape) {
  const Expr initial = weights(shape, 1);
  return {graph_, graph_.add_input(text("v{}", graph_.inputs().size()), initial.type(),
                                   initial.value().constant)};
}

void TestGraph::assign(Expr variable, Expr value) {
  const NamedValue& input = *std::ranges::find(graph_.inputs(), variable.id(), &NamedValue::value);
  graph_.add_output(input.name, value.id(), input.initial);
}

Exprs TestGraph::loop(Expr times, const Exprs& carried, const Exprs& captured,
                      const Body& iteration) {
  TestGraph body(generator_());
  body.graph_ = graph_.new_body();
  ValueIds operands;
  const auto pass_in = [&](const Exprs& values) {
    Exprs inside;
    for (const Expr value : values) {
      operands.push_back(value.id());
      inside.push_back(body.input(value.shape(), value.dtype()));
    }
    return inside;
  };
  const Expr left = pass_in({less(0, times), times})[1] - 1;
  const Exprs current = pass_in(carried);
  Exprs next = {less(0, left), left};
  next.append_range(iteration(body, current, pass_in(captured)));
  body.add_outputs(next);
  for (const NamedValue& added : body.graph_.inputs() | std::views::drop(operands.size())) {
    const SymbolicType& type = body.graph_.value(added.value).type;
    operands.push_back(input(type.shape, type.dtype).id());
  }
  Exprs results;
  for (const ValueId id : graph_.add_loop(std::move(body.graph_), operands))
    results.emplace_back(graph_, id);
  return {results.begin() + 2, results.end()};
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
  return std::max(error_over_runs(graph_, std::move(plan)),
                  error_over_runs(graph_, compiled(plain)));
}

CompileOptions options_for(const Isa& isa, Int threads, OnednnPolicy onednn) {
  return {.target = host_target(isa, threads), .kernels = kernel_table(onednn), .onednn = onednn};
}

CompileOptions host_options() { return options_for(host_isa(), 1); }

std::vector<Isa> host_isas() {
  const Isa least = isas_of(host_architecture()).front();
  return host_has(kAvx512Isa) ? std::vector{least, kAvx512Isa} : std::vector{least};
}

std::vector<Isa> all_host_isas() {
  return {std::from_range, kAllIsas | std::views::filter(host_has)};
}

std::vector<std::string> step_names(const CompiledPlan& compiled) {
  std::vector<std::string> names;
  const Entry& entry = *compiled.plan.entries[0];
  for (const StoredStep* step : kernel_steps(entry.steps))
    names.push_back(UnpackedStep(entry, *step).step.name());
  return names;
}

}  // namespace tfc::test
