// Each kernel beside its rivals, on layers of common sizes, and whole plans:
//
//   build/bench/microbenchmarks [Google Benchmark's flags] [PLAN...]

#include <benchmark/benchmark.h>

#include "support/failure.hpp"
#include "tests/support/step_trial.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

using enum Function;

Expr activated(TestGraph& g, Expr y) { return apply(Relu, {y + g.weights({y.shape().back()})}); }

Build convolution(const Shape& image, const Shape& window, Int channels, Int stride = 1) {
  return [=](TestGraph& g) {
    return Exprs{activated(g, g.convolve(g.input(image), window, channels, stride))};
  };
}

Exprs inverted_residual(TestGraph& g) {
  const Expr expanded = activated(g, g.convolve(g.input({1, 56, 56, 24}), {1, 1}, 144));
  return {g.convolve(activated(g, g.depthwise(expanded, 3)), {1, 1}, 24)};
}

Exprs attention(TestGraph& g) {
  const Expr scores = make(MatMul{}, {g.input({12, 128, 32}), g.input({12, 32, 128})});
  return {make(MatMul{}, {make(Softmax{}, {scores}), g.input({12, 128, 32})})};
}

Exprs transposed_convolution(TestGraph& g) {
  const SymbolicWindowAxis axis{.input = 64, .size = 2, .stride = 2};
  return {make(ConvolutionInputGradient{.window = {axis, axis}},
               {g.input({1, 32, 32, 128}), g.weights({2, 2, 64, 1, 128})})};
}

std::vector<std::pair<std::string, Build>> layers() {
  const Shape image = {1, 56, 56, 64};
  return {
      {"first_layer", convolution({1, 224, 224, 3}, {7, 7}, 64, 2)},
      {"pointwise_56", convolution(image, {1, 1}, 256)},
      {"pointwise_7", convolution({1, 7, 7, 2048}, {1, 1}, 512)},
      {"3x3_56", convolution(image, {3, 3}, 64)},
      {"3x3_14", convolution({1, 14, 14, 256}, {3, 3}, 256)},
      {"1x7_17", convolution({1, 17, 17, 192}, {1, 7}, 192)},
      {"3x3x3", convolution({1, 8, 28, 28, 32}, {3, 3, 3}, 64)},
      {"transposed", transposed_convolution},
      {"depthwise",
       [=](TestGraph& g) { return Exprs{activated(g, g.depthwise(g.input(image), 3))}; }},
      {"max_pool", [=](TestGraph& g) { return Exprs{g.pool("MaxPool", g.input(image), 3, 2)}; }},
      {"global_mean",
       [=](TestGraph& g) { return Exprs{reduce(g.input(image), Reduction::Mean, {1, 2})}; }},
      {"elementwise",
       [=](TestGraph& g) { return Exprs{apply(Swish, {g.input(image) + g.input(image)})}; }},
      {"matmul",
       [](TestGraph& g) {
         return Exprs{activated(g, make(MatMul{}, {g.input({128, 384}), g.weights({384, 1536})}))};
       }},
      {"softmax", [](TestGraph& g) { return Exprs{make(Softmax{}, {g.input({1536, 128})})}; }},
      {"inverted_residual", inverted_residual},
      {"attention", attention},
  };
}

/// The step's stages, each alone on the best kernel whose name starts with `family`.
std::vector<std::pair<Step, Choice>> stage_by_stage(const Step& step, std::string_view family,
                                                    const Target& target) {
  std::vector<std::pair<Step, Choice>> parts;
  for (const Stage& stage : Stages(step).stages) {
    Step part{.ops = {*stage.anchor}, .tensors = step.tensors};
    part.ops.append_range(stage.epilogue);
    part.tensors[step.result()].role = Role::kInternal;
    part.tensors[stage.anchor->inputs[0]].role = Role::kInput;
    part.tensors[stage.result()].role = Role::kOutput;
    const Vector<Choice> choices = choices_for(part, target, kernel_table(OnednnPolicy::kAlways));
    const auto found = std::ranges::find_if(
        choices, [&](const Choice& choice) { return choice.kernel->name.starts_with(family); });
    parts.emplace_back(part, found != choices.end() ? *found : choices.front());
  }
  return parts;
}

void add_benchmark(const std::string& name, const std::vector<std::pair<Step, Choice>>& parts,
                   const Target& target) {
  benchmark::RegisterBenchmark(name, [=](benchmark::State& state) {
    std::vector<StepTrial> trials;
    double flops = 0;
    for (const auto& [step, choice] : parts) {
      trials.emplace_back(step, choice, target);
      flops += step.flops();
    }
    for ([[maybe_unused]] auto iteration : state) std::ranges::for_each(trials, &StepTrial::run);
    state.counters["FLOP"] =
        benchmark::Counter(flops, benchmark::Counter::kIsIterationInvariantRate);
  })->Unit(benchmark::kMicrosecond);
}

void add_benchmarks(std::span<char*> plans) {
  const Target target = host_target(host_isa(), 1);
  for (const auto& [name, build] : plans.empty() ? layers() : decltype(layers())()) {
    const Step step = step_of(build);
    const Vector<Choice> choices = choices_for(step, target, kernel_table(OnednnPolicy::kAlways));
    for (const Choice& choice : choices) {
      // The portable kernel is shown only where there is no other rival.
      if (choice.is_fast() || (choices.size() < 3 && Stages(step).stages.size() < 2))
        add_benchmark(text("{}/{}", name, choice.kernel->name), {{step, choice}}, target);
    }
    if (Stages(step).stages.size() < 2) continue;
    for (const char* family : {"jit", "onednn"})
      add_benchmark(text("{}/{} stage by stage", name, family),
                    stage_by_stage(step, family, target), target);
  }
  for (const std::string path : plans) {
    benchmark::RegisterBenchmark(path,
                                 [path](benchmark::State& state) {
                                   Runner runner(LoadedPlan::from_file(path));
                                   runner.read_inputs({});
                                   for ([[maybe_unused]] auto iteration : state)
                                     runner.executor().run();
                                 })
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
  }
}

}  // namespace
}  // namespace tfc::test

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end a benchmark
int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  tfc::test::add_benchmarks(std::span(argv, argc).subspan(1));
  benchmark::RunSpecifiedBenchmarks();
}
