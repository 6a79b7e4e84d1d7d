// Ranged plans through the public API.

#include <gtest/gtest.h>

#include <fstream>
#include <numeric>

#include <algorithm>
#include "tests/runtime/digits.hpp"
#include "tests/runtime/interposer.hpp"

namespace tfc::test {
namespace {

using testing::IsSubstring;
using Extents = std::vector<std::int64_t>;

/// Its inputs are tokens [b, n] and lengths [b], with b in 1..4 and n in 1..48.
class Sequences {
 public:
  explicit Sequences(const ContextOptions& options = {})
      : plan(fixture_plan("ranged_sequences"), PlanOptions{1}), context(plan, {}, options) {
    for (std::size_t i = 0; i < tokens_.size(); ++i) tokens_[i] = static_cast<int>(i * 7 % 20);
    context.bind_output(0, attended.data(), attended.size());
  }

  tfc_status run(std::int64_t batch, std::int64_t length) {
    const std::array<std::int64_t, 2> shape = {batch, length};
    context.set_input_shape(0, shape.data(), shape.size());
    context.bind_input(0, tokens_.data(), batch * length);
    context.bind_input(1, lengths_.data(), batch);
    return tfc_context_run(context.handle());
  }

  Plan plan;
  Context context;
  std::vector<float> attended = std::vector<float>(std::size_t{4} * 48 * 32);

 private:
  std::array<std::int32_t, std::size_t{4} * 48> tokens_{};
  std::array<std::int32_t, 4> lengths_ = {1, 1, 1, 1};
};

template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

long resident_kilobytes() {
  std::ifstream status("/proc/self/status");
  long kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmRSS:") status >> kilobytes;
  }
  return kilobytes;
}

TEST(Sizes, PortsTellTheirBoundsAndOutputsTheirShapes) {
  Sequences model;
  EXPECT_EQ(model.plan.inputs()[0].least_shape, Extents({1, 1}));
  EXPECT_EQ(model.plan.inputs()[0].shape, Extents({4, 48}));
  EXPECT_EQ(model.plan.entry_for("x0", {2, 9}), "main");
  ASSERT_EQ(model.run(2, 9), TFC_OK);
  EXPECT_EQ(model.context.output_shape(model.plan.outputs()[0].name), Extents({2, 9, 32}));
}

TEST(Sizes, OutOfRangeOrContradictoryAreRefusedAndLoseNothing) {
  Sequences model;
  ASSERT_EQ(model.run(2, 9), TFC_OK);
  const std::vector<float> before = model.attended;
  const std::string too_long = error_of([&] { model.context.set_input_shape("x0", {2, 49}); });
  EXPECT_PRED_FORMAT2(IsSubstring, "'x0'", too_long);
  EXPECT_PRED_FORMAT2(IsSubstring, "1..4x1..48", too_long);
  model.context.run();

  model.context.set_input_shape("x1", {3});
  const std::string contradiction = error_of([&] { model.context.run(); });
  EXPECT_PRED_FORMAT2(IsSubstring, "'x0'", contradiction);
  EXPECT_PRED_FORMAT2(IsSubstring, "'x1'", contradiction);

  model.context.set_input_shape("x0", {3, 9});
  EXPECT_PRED_FORMAT2(IsSubstring, "18 elements are bound", error_of([&] { model.context.run(); }));
  model.context.set_input_shape("x1", {2});
  ASSERT_EQ(model.run(2, 9), TFC_OK);
  EXPECT_EQ(model.attended, before);
}

TEST(Sizes, AnOutputThatIsTooShortIsNotOverrun) {
  constexpr std::size_t kBound = std::size_t{2} * 9 * 32;
  Sequences model;
  model.context.bind_output(0, model.attended.data(), kBound);
  EXPECT_EQ(model.run(2, 9), TFC_OK);
  EXPECT_EQ(model.run(2, 10), TFC_INVALID_ARGUMENT);
  EXPECT_PRED_FORMAT2(IsSubstring, "bind more", tfc_last_error());
  EXPECT_EQ(std::count(model.attended.begin() + kBound, model.attended.end(), 0.0F),
            static_cast<std::ptrdiff_t>(model.attended.size() - kBound));
}

TEST(Sizes, ACacheThatOverflowsChangesNoAnswerAndKeepsMemoryFlat) {
  ContextOptions options;
  options.cache_bytes = 200'000;
  Sequences tight(options);
  Sequences roomy;
  const auto sweep = [](Sequences& model) {
    double sum = 0;
    for (std::int64_t size = 0; size < std::int64_t{4} * 48; ++size) {
      EXPECT_EQ(model.run(1 + size % 4, 1 + size / 4), TFC_OK);
      sum = std::accumulate(model.attended.begin(), model.attended.begin() + 32 * (1 + size / 4),
                            sum);
    }
    return sum;
  };
  const double expected = sweep(roomy);
  EXPECT_EQ(sweep(tight), expected);
  const long before = resident_kilobytes();
  EXPECT_EQ(sweep(tight), expected);
  // An emulator keeps its translations of all the code.
  if (is_emulated()) return;
  if (std::getenv("TFC_SANITIZED") != nullptr) return;  // NOLINT(concurrency-mt-unsafe)
  EXPECT_LT(resident_kilobytes() - before, 256);
}

TEST(Allocation, ANewSizeMakesNoneEvenInAFullCache) {
  for (const bool is_real_time : {false, true}) {
    ContextOptions options;
    options.cache_bytes = 200'000;
    options.real_time = is_real_time;
    Sequences model(options);
    const long before = allocations + releases + locks;
    for (std::int64_t turn = 0; turn < repeats(600); ++turn)
      ASSERT_EQ(model.run(1 + turn % 4, 1 + turn * 29 % 47), TFC_OK);
    EXPECT_EQ(allocations + releases + locks, before);
  }
}

}  // namespace
}  // namespace tfc::test
