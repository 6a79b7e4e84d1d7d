// Attention of a few queries to the first positions of a cache.

#include <cmath>
#include <limits>

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

constexpr Int kCachePositions = 301;

/// Random values, with this length. Beyond it the tensors whose last dimension is `width` hold NaN,
/// if their first is the position.
Contents with_length(Int length, Int width = 0) {
  return [=](const Type& type, std::mt19937& generator) {
    Array array = random_array(type, generator);
    if (type.dtype == DType::I32)
      array.data.as<std::int32_t>()[0] = static_cast<std::int32_t>(length);
    if (type.shape == Shape{kCachePositions, width})
      std::ranges::fill(array.data.as<float>().subspan(length * width), std::nanf(""));
    return array;
  };
}

using Attending = FastKernels;

TEST_F(Attending, EqualsThePortableKernel) {
  // Queries, and the widths of a key and of a value.
  for (const Shape& sizes : {Shape{1, 64, 64}, {3, 20, 70}, {4, 9, 130}, {7, 33, 5}, {8, 16, 16}}) {
    for (const Int length : {-1, 0, 1, 128, 290, 999}) {
      check(
          [&](TestGraph& g) {
            // The keys lie position by position, and the values head by head.
            const Expr keys = transpose(g.input({kCachePositions, 3, sizes[1]}), {1, 0, 2});
            return Exprs{make(Attend{.scale = 0.2F},
                              {g.input({3, sizes[0], sizes[1]}), keys,
                               g.input({3, kCachePositions, sizes[2]}), g.input({}, DType::I32)})};
          },
          with_length(length));
    }
  }
  expect_checked({"jit.attend"});
}

TEST_F(Attending, ForHeadsThatLieSideBySide) {
  // Heads, queries, and the widths of a key and of a value.
  for (const Shape& sizes :
       {Shape{3, 3, 64, 64}, {12, 1, 64, 64}, {2, 6, 20, 70}, {9, 1, 128, 8}}) {
    const auto build = [&](TestGraph& g) {
      const auto cache = [&](Int width) {
        return transpose(g.input({2, kCachePositions, sizes[0], width}), {0, 2, 1, 3});
      };
      return Exprs{
          make(Attend{.scale = 0.2F},
               {g.input({2, sizes[0], sizes[1], sizes[2]}), cache(sizes[2]), cache(sizes[3]),
                g.input({}, DType::I32), g.input({2, sizes[0], 1, kCachePositions})})};
    };
    for (const Int length : {1, 17, 64}) check(build, with_length(length));
    EXPECT_TRUE(check_on_many_threads(build, with_length(299)).contains("jit.attend"));
  }
}

TEST_F(Attending, WithABiasAMaskAndSharedHeads) {
  for (const float fill : {-1e9F, -std::numeric_limits<float>::infinity(), 0.5F}) {
    for (const bool has_bias : {false, true}) {
      const auto build = [&](TestGraph& g) {
        Exprs operands = {g.input({2, 3, 5, 24}), g.input({2, 1, kCachePositions, 24}),
                          g.input({1, 3, kCachePositions, 40}), g.input({}, DType::I32)};
        if (has_bias) operands.push_back(g.input({1, 3, 5, kCachePositions}));
        operands.push_back(g.input({2, 1, 1, kCachePositions}, DType::Bool));
        return Exprs{make(Attend{.scale = 0.2F, .fill = fill}, operands)};
      };
      // With 129, some last runs are masked as a whole.
      check(build, with_length(129));
      EXPECT_TRUE(check_on_many_threads(build, with_length(300)).contains("jit.attend"));
    }
  }
}

TEST_F(Attending, ReadsNothingBeyondItsLength) {
  const Step step = step_of([](TestGraph& g) {
    return Exprs{
        make(Attend{.scale = 1}, {g.input({2, 24}), g.input({kCachePositions, 24}),
                                  g.input({kCachePositions, 24}), g.input({}, DType::I32)})};
  });
  const Target target = host_target(host_isa(), 1);
  for (const Choice& choice : choices_for(step, target, kernel_table(OnednnPolicy::kNever))) {
    const StepTrial trial(step, choice, target, {}, with_length(130, 24));
    trial.run();
    EXPECT_TRUE(std::ranges::all_of(trial.output(step.result()).doubles(), [](double value) {
      return std::isfinite(value);
    })) << choice.kernel->name;
  }
}

}  // namespace
}  // namespace tfc::test
