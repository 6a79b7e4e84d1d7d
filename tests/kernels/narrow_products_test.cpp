// Products whose weights have 16, 8 or 4 bits.

#include <cmath>
#include <limits>

#include "schema/integer_weights.hpp"
#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

constexpr std::array kNarrowDTypes = {DType::F16, DType::BF16, DType::I8, int4::kDType};

/// Integers have all their bits at random.
Array with_any_bits(const Type& type, std::mt19937& generator) {
  Array array = random_array(type, generator);
  if (is_float(type.dtype)) return array;
  for (std::byte& byte : array.data.bytes()) byte = static_cast<std::byte>(generator());
  return array;
}

Expr narrow_constant(TestGraph& g, DType dtype, const Shape& shape) {
  return constant(g.graph(), {dtype, shape}, Ints(product(shape)));
}

Expr narrow_product(TestGraph& g, Expr x, DType dtype, Int columns, Int row_limit = 3000) {
  const Int depth = x.shape().back().fixed();
  Shape matrix(x.rank() - 2, 1);
  matrix.push_back(dtype == int4::kDType ? int4::rows_for(depth) : depth);
  matrix.push_back(columns);
  return make(MatMul{.row_limit = is_float(dtype) ? 0 : row_limit},
              {x, narrow_constant(g, dtype, matrix)});
}

using NarrowProducts = FastKernels;

TEST_F(NarrowProducts, OfMatricesEqualThePortableKernel) {
  // Rows, depth and columns: each count of streamed rows, and remainders of steps, blocks and
  // strips.
  const std::vector<Shape> all_sizes = {{1, 1, 1},     {1, 576, 80},  {1, 131, 200}, {2, 63, 17},
                                        {3, 200, 56},  {4, 129, 7},   {5, 64, 16},   {7, 9, 3},
                                        {31, 193, 81}, {200, 70, 130}};
  for (const DType dtype : kNarrowDTypes) {
    for (const Shape& sizes : all_sizes) {
      const auto rows = [&](TestGraph& g) { return g.input({sizes[0], sizes[1]}); };
      check([&](TestGraph& g) { return Exprs{narrow_product(g, rows(g), dtype, sizes[2])}; },
            with_any_bits, all_host_isas());
      check(
          [&](TestGraph& g) {
            const Expr x = rows(g) * g.weights({sizes[1]});
            return Exprs{with_epilogue(g, narrow_product(g, x, dtype, sizes[2]))};
          },
          with_any_bits);
    }
  }
  expect_checked({"jit.narrow_matmul"});
}

TEST_F(NarrowProducts, OfBatchesAndOfDeepRows) {
  for (const DType dtype : kNarrowDTypes) {
    check(
        [&](TestGraph& g) {
          return Exprs{narrow_product(g, g.input({2, 3, 5, 40}), dtype, 48) +
                       g.input({1, 3, 1, 48})};
        },
        with_any_bits);
    for (const Int rows : {1, 3, 8}) {
      check(
          [&](TestGraph& g) {
            return Exprs{narrow_product(g, g.input({rows, 5203}), dtype, 20, 500)};
          },
          with_any_bits);
    }
  }
}

TEST_F(NarrowProducts, OnManyThreads) {
  for (const Int rows : {1, 90}) {
    const auto build = [&](TestGraph& g) {
      return Exprs{narrow_product(g, g.input({rows, 300}), int4::kDType, 1000)};
    };
    EXPECT_TRUE(check_on_many_threads(build, with_any_bits).contains("jit.narrow_matmul"));
  }
}

TEST_F(NarrowProducts, AreWidenedInTheTilesOfOtherKernels) {
  for (const DType dtype : {DType::F16, DType::BF16, DType::I8}) {
    for (const Int channels : {3, 17, 81}) {
      const auto narrowed = [&](TestGraph& g, const Shape& window, Int stride) {
        TestGraph other;
        const Expr wide = other.convolve(other.input({1, 7, 9, 10}), window, channels, stride);
        const Expr filter = narrow_constant(g, dtype, wide.operand(1).shape().fixed());
        return Exprs{with_epilogue(g, make(wide.producer()->op, {g.input({1, 7, 9, 10}), filter}))};
      };
      check([&](TestGraph& g) { return narrowed(g, {3, 3}, 1); }, with_any_bits);
      check([&](TestGraph& g) { return narrowed(g, {3, 5}, 2); }, with_any_bits);
      check([&](TestGraph& g) { return narrowed(g, {1, 1}, 1); }, with_any_bits);
      check(
          [&](TestGraph& g) {
            return Exprs{make(MatMul{},
                              {g.input({3, 8, 21}), narrow_constant(g, dtype, {3, 21, channels})})};
          },
          with_any_bits);
    }
  }
  expect_checked({"jit.window", "jit.matmul"});
}

TEST_F(NarrowProducts, HaveOnePackingOnEveryInstructionSet) {
  for (const DType dtype : kNarrowDTypes) {
    std::vector<Map<Int, Layout>> packings;
    for (const Int rows : {1, 100}) {
      const Step step = step_of(
          [&](TestGraph& g) { return Exprs{narrow_product(g, g.input({rows, 100}), dtype, 90)}; });
      for (const Isa& isa : kAllIsas)
        packings.push_back(
            choices_for(step, {.isa = isa}, kernel_table(OnednnPolicy::kNever))[0].offer.packing);
    }
    EXPECT_FALSE(packings[0].empty());
    EXPECT_EQ(std::ranges::count(packings, packings[0]), std::ssize(packings));
  }
}

/// The sums of rows of ones with weights of 3. The second row has only `value`, among zeros.
std::vector<double> sums_with(float value, Int rows, bool is_fast) {
  constexpr Int kDepth = 40;
  const Step step = step_of([&](TestGraph& g) {
    return Exprs{narrow_product(g, g.input({rows, kDepth}), DType::I8, 1)};
  });
  const auto contents = [&](const Type& type, std::mt19937& /*generator*/) {
    Array array(type);
    std::ranges::fill(array.data.bytes(), std::byte{3});
    if (type.dtype != DType::F32) return array;
    const std::span floats = array.data.as<float>();
    std::ranges::fill(floats, 1);
    std::ranges::fill(floats.subspan(kDepth, kDepth), 0);
    floats[kDepth + 33] = value;
    return array;
  };
  const Target target = host_target(host_isa(), 1);
  const Vector<Choice> choices = choices_for(step, target, kernel_table(OnednnPolicy::kNever));
  const StepTrial trial(step, is_fast ? choices.front() : choices.back(), target, {}, contents);
  trial.run();
  return trial.output(step.result()).doubles();
}

TEST_F(NarrowProducts, RoundEachRowByItself) {
  constexpr float kInfinite = std::numeric_limits<float>::infinity();
  for (const bool is_fast : {false, true}) {
    for (const Int rows : {2, 9}) {
      for (const float value : {0.0F, -1e-20F, 1e30F, kInfinite, -kInfinite, std::nanf("")}) {
        const std::vector<double> sums = sums_with(value, rows, is_fast);
        EXPECT_NEAR(sums[0], 120, 1e-4) << value;
        if (std::isfinite(value)) {
          EXPECT_NEAR(sums[1], 3.0 * value, 1e-5 * std::abs(value));
        } else {
          EXPECT_TRUE(std::isnan(sums[1])) << value;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tfc::test
