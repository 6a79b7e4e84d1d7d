// Weights that a model came with in integers stay so, and others do not become so.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/step_trial.hpp"

namespace tfc::test {
namespace {

constexpr Int kDepth = 256;
constexpr Int kColumns = 160;

struct Stored {
  DType dtype = DType::F32;
  double error = 0;
};

/// Each `block` of a column has a scale of its own, and integers from -`most` to `most`.
Stored stored(QuantizedParts parts, Int block, Int most) {
  TestGraph g;
  std::uniform_int_distribution<Int> code(-most, most);
  std::uniform_real_distribution<double> size(0.5, 1);
  std::vector<double> values(kDepth * kColumns);
  for (Int column = 0; column < kColumns; ++column) {
    for (Int first = 0; first < kDepth; first += block) {
      const double scale = size(g.generator()) / static_cast<double>(most);
      for (Int row = first; row < first + block; ++row)
        values[row * kColumns + column] = scale * static_cast<double>(code(g.generator()));
    }
  }
  const Expr weights = constant(g.graph(), {DType::F32, {kDepth, kColumns}}, values);
  g.add_outputs({make(MatMul{}, {g.input({3, kDepth}), weights})});
  CompileOptions options = host_options();
  options.quantized_parts = parts;
  CompiledPlan plan = g.compiled(options);
  const auto count = [](const auto& tensor) { return product(tensor->shape); };
  const DType dtype = (*std::ranges::max_element(plan.plan.entries[0]->tensors, {}, count))->dtype;
  return {dtype, g.error_of(std::move(plan))};
}

constexpr QuantizedParts kOnlyWeights{.weights = true};
constexpr QuantizedParts kDynamicRange{.weights = true, .rows = true};

TEST(StoredWeights, BytesStayExact) {
  const Stored exact = stored(kOnlyWeights, kDepth, 127);
  EXPECT_EQ(exact.dtype, DType::I8);
  EXPECT_LT(exact.error, 2e-6);
  const Stored rounded = stored(kDynamicRange, kDepth, 127);
  EXPECT_EQ(rounded.dtype, DType::I8);
  EXPECT_LT(rounded.error, 1e-4);
}

TEST(StoredWeights, OthersStayFloats) {
  EXPECT_EQ(stored({}, kDepth, 127).dtype, DType::F32);
  EXPECT_EQ(stored(kDynamicRange, kDepth, 200).dtype, DType::F32);
  EXPECT_EQ(stored(kDynamicRange, 32, 127).dtype, DType::F32);
}

TEST(StoredWeights, BlocksOfNibblesStayNarrowOnlyWhereTheModelRoundsItsRows) {
  for (const Int block : {32, 128}) {
    const Stored kept = stored(kDynamicRange, block, 7);
    EXPECT_EQ(kept.dtype, DType::I32);
    EXPECT_LT(kept.error, 6e-3);
  }
  EXPECT_EQ(stored(kOnlyWeights, 32, 7).dtype, DType::F32);
}

}  // namespace
}  // namespace tfc::test
