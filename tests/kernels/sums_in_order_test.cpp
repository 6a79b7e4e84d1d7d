// Where a target asks for sums in order, each kernel gives the same bits on every machine.

#include <gtest/gtest.h>

#include <optional>

#include "support/failure.hpp"
#include "tests/support/step_trial.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

void run_in_turn(void* /*pool*/, std::size_t count, void (*task)(void*, std::size_t),
                 void* argument) {
  for (std::size_t index = 0; index < count; ++index) task(argument, index);
}

void expect_same_bits(std::string_view kernel, const Build& build,
                      const Contents& contents = random_array) {
  const Step step = step_of(build);
  std::optional<std::vector<double>> first;
  for (const Isa& isa : host_isas()) {
    for (const Int threads : {1, 5}) {
      Target target = host_target(isa, threads);
      target.sums_in_order = true;
      for (Choice& choice : choices_for(step, target, kernel_table(OnednnPolicy::kNever))) {
        if (choice.kernel->name != kernel) continue;
        choice.offer.config.most_threads = threads;
        const StepTrial trial(step, choice, target, {run_in_turn, nullptr}, contents);
        trial.run();
        const std::vector<double> result = trial.output(step.result()).doubles();
        if (!first) first = result;
        ASSERT_TRUE(result == *first)
            << text("{} {} to {} on {} with {} threads", kernel, step.name(),
                    to_string(step.tensors[step.result()].shape()), name_of(isa), threads);
      }
    }
  }
  EXPECT_TRUE(first) << kernel;
}

TEST(SumsInOrder, AlongRows) {
  for (const Int length : {5, 12, 33, 128, 384, 1500, 5000}) {
    const auto rows = [&](TestGraph& g) { return g.input({6, length}); };
    expect_same_bits("jit.normalization",
                     [&](TestGraph& g) { return Exprs{make(Softmax{}, {rows(g)})}; });
    expect_same_bits("jit.normalization", [&](TestGraph& g) {
      return Exprs{make(Normalize{.epsilon = 0.01F}, {rows(g)})};
    });
    expect_same_bits("jit.reduce_rows",
                     [&](TestGraph& g) { return Exprs{reduce(rows(g), Reduction::Mean, {1})}; });
  }
}

TEST(SumsInOrder, OfADecodersToken) {
  const auto with_length = [](const Type& type, std::mt19937& generator) {
    Array array = random_array(type, generator);
    if (type.dtype == DType::I32) array.data.as<std::int32_t>()[0] = 450;
    return array;
  };
  expect_same_bits(
      "jit.attend",
      [](TestGraph& g) {
        return Exprs{make(Attend{.scale = 0.2F}, {g.input({4, 3, 72}), g.input({4, 500, 72}),
                                                  g.input({4, 500, 40}), g.input({}, DType::I32)})};
      },
      with_length);
  for (const Int rows : {1, 3, 20}) {
    expect_same_bits("jit.narrow_matmul", [&](TestGraph& g) {
      return Exprs{
          make(MatMul{}, {g.input({rows, 4500}), cast(g.weights({4500, 70}), DType::F16)})};
    });
  }
}

TEST(SumsInOrder, OverPixels) {
  for (const Int side : {7, 40}) {
    const auto image = [&](TestGraph& g) { return g.input({1, side, side, 80}); };
    expect_same_bits("jit.reduce", [&](TestGraph& g) {
      return Exprs{reduce(image(g), Reduction::Mean, {1, 2})};
    });
    expect_same_bits("jit.group_norm", [&](TestGraph& g) {
      return Exprs{make(Normalize{.epsilon = 0.01F, .groups = 8}, {image(g)})};
    });
  }
}

/// Taps that adjoin are one sum, except in the tiles at the ends of a row, whose widths differ.
TEST(SumsInOrder, OfLongRowsOfAWindow) {
  for (const Int depth : {1500, 4200}) {
    expect_same_bits("jit.window", [&](TestGraph& g) {
      return Exprs{g.convolve(g.input({1, 1, 30, depth}), {1, 3}, 16)};
    });
  }
}

TEST(SumsInOrder, OfProducts) {
  for (const Int channels : {8, 16, 70}) {
    expect_same_bits("jit.matmul", [&](TestGraph& g) {
      return Exprs{make(MatMul{}, {g.input({1, 300}), g.weights({300, channels})})};
    });
    for (const char* kernel : {"jit.window", "jit.winograd4"}) {
      expect_same_bits(kernel, [&](TestGraph& g) {
        return Exprs{g.convolve(g.input({1, 6, 21, 12}), {3, 3}, channels)};
      });
    }
  }
  expect_same_bits("jit.window",
                   [](TestGraph& g) { return Exprs{g.depthwise(g.input({1, 4, 70, 3}), 3, 1)}; });
  expect_same_bits("jit.attention", [](TestGraph& g) {
    const Expr scores = make(MatMul{}, {g.input({2, 50, 32}), g.input({2, 32, 150})});
    return Exprs{make(MatMul{}, {make(Softmax{}, {scores}), g.input({2, 150, 32})})};
  });
}

TEST(SumsInOrder, AttentionRoundsAsItsStepsDoApart) {
  const auto result_of = [](bool is_merged) {
    TestGraph g;
    const Expr queries = g.input({4, 50, 32});
    const Expr shares = make(Softmax{}, {make(MatMul{}, {queries, g.input({4, 32, 150})}) * 0.2});
    // A quantizer puts the plan's sums in order.
    g.add_outputs(
        {make(MatMul{}, {shares, g.input({4, 150, 32})}), apply(Function::Quantize, {queries})});
    if (!is_merged) g.add_outputs({shares});
    CompiledPlan compiled = g.compiled(host_options());
    EXPECT_EQ(std::ranges::contains(compiled.plan.entries[0]->steps, "jit.attention",
                                    &StoredStep::kernel),
              is_merged);
    Runner runner(std::move(compiled));
    runner.read_inputs({});
    runner.executor().run();
    return runner.outputs()[0].doubles();
  };
  EXPECT_TRUE(result_of(true) == result_of(false));
}

}  // namespace
}  // namespace tfc::test
