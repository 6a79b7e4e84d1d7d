// A step that was planned for two threads still has work for most of many.

#include <gtest/gtest.h>

#include "kernels/machine/host.hpp"
#include "tests/support/step_trial.hpp"

namespace tfc::test {
namespace {

constexpr Int kServerThreads = 32;

/// A pool that makes the calls in turn, and notes the most that have a part.
struct PartCounter {
  Int parts = 0;
  Int busiest = 1;

  static void run(void* self, std::size_t count, void (*task)(void*, std::size_t), void* argument) {
    PartCounter& counter = *static_cast<PartCounter*>(self);
    const auto calls = static_cast<Int>(count);
    const Int parts = std::exchange(counter.parts, 0);
    counter.busiest = std::max(counter.busiest, parts > 0 ? std::min(parts, calls) : calls);
    for (std::size_t index = 0; index < count; ++index) task(argument, index);
  }
};

Int busy_threads(std::string_view kernel, const Build& build) {
  const Step step = step_of(build);
  for (const Choice& choice :
       choices_for(step, {.isa = host_isa(), .threads = 2}, kernel_table(OnednnPolicy::kNever))) {
    if (choice.kernel->name != kernel) continue;
    PartCounter counter;
    StepTrial(step, choice, {.isa = host_isa(), .threads = kServerThreads},
              {.run = PartCounter::run, .self = &counter, .parts = &counter.parts})
        .run();
    return counter.busiest;
  }
  return 0;
}

TEST(Parts, AreEnoughForManyThreads) {
  constexpr Int kMost = kServerThreads * 3 / 4;
  const Build four_heads = [](TestGraph& g) {
    const Expr scores = make(MatMul{}, {g.input({4, 128, 32}), g.input({4, 32, 128})});
    return Exprs{make(MatMul{}, {make(Softmax{}, {scores}), g.input({4, 128, 32})})};
  };
  EXPECT_GE(busy_threads("jit.attention", four_heads), kMost);
  const Build one_row = [](TestGraph& g) {
    return Exprs{make(MatMul{}, {g.input({1, 512}), g.weights({512, 1024})})};
  };
  EXPECT_GE(busy_threads("jit.matmul", one_row), kMost);
  const Build small_image = [](TestGraph& g) {
    return Exprs{g.convolve(g.input({1, 7, 7, 256}), {3, 3}, 128)};
  };
  EXPECT_GE(busy_threads("jit.winograd2", small_image), kMost);
  const Build few_rows = [](TestGraph& g) {
    return Exprs{reduce(g.input({1, 784, 1024}), Reduction::Mean, {1})};
  };
  EXPECT_GE(busy_threads("jit.reduce", few_rows), kMost);
}

}  // namespace
}  // namespace tfc::test
