// Generated elementwise code on every dtype, against the portable kernel, bit for bit.

#include <gtest/gtest.h>

#include <cmath>

#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"
#include "tests/support/step_trial.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

using enum Function;

constexpr std::array kDtypes = {DType::F32, DType::F16, DType::BF16, DType::I32, DType::I16,
                                DType::U16, DType::I8,  DType::U8,   DType::Bool};
constexpr Int kRows = 40;

/// Extremes, ties of rounding, and numbers of all sizes.
void fill(Array& array, std::mt19937& generator) {
  static constexpr std::array kEdges = {0.0,    -0.0,  1.0,      -1.0,    127.0,        128.0,
                                        255.0,  256.5, -128.0,   32767.0, 65504.0,      65520.0,
                                        2049.0, 3e9,   HUGE_VAL, 257.0,   2147483520.0, 1e-6};
  std::normal_distribution<double> normal;
  std::vector<double> values(array.type.count());
  for (double& value : values) {
    value = generator() % 3 == 0
                ? kEdges[generator() % kEdges.size()]
                : std::ldexp(normal(generator), static_cast<int>(generator() % 16));
    if (generator() % 50 == 0) value = NAN;
  }
  portable::Converter<double>(array.type.dtype)
      .store(array.data.data(), 0, 1, array.type.count(), values.data());
}

void expect_the_portable_result(const Build& build, const std::string& what) {
  TestGraph g;
  g.add_outputs(build(g));
  const auto result_of = [&](const CompileOptions& options) {
    CompiledPlan plan = g.compiled(options);
    for (const auto& step : plan.plan.entries[0]->steps)
      EXPECT_EQ(step->kernel, options.optimizes ? "jit.elementwise" : "portable") << what;
    Runner runner(std::move(plan));
    std::seed_seq seed(what.begin(), what.end());
    std::mt19937 generator(seed);
    for (Array& input : runner.inputs()) fill(input, generator);
    runner.executor().run();
    return runner.outputs()[0].doubles();
  };
  CompileOptions plain = host_options();
  plain.optimizes = false;
  const std::vector<double> wanted = result_of(plain);
  for (const Isa isa : all_host_isas()) {
    const std::vector<double> got = result_of(options_for(isa, 1, OnednnPolicy::kNever));
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_TRUE(got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i])))
          << what << " on " << name_of(isa) << ": " << got[i] << ", not " << wanted[i];
    }
  }
}

TEST(Dtypes, EveryCast) {
  for (Int length = 0; const DType from : kDtypes) {
    for (const DType to : kDtypes) {
      if (from == to) continue;
      ++length;
      expect_the_portable_result(
          [&](TestGraph& g) { return Exprs{cast(g.input({16 * kRows + length}, from), to)}; },
          text("{} to {}", name_of(from), name_of(to)));
    }
  }
}

TEST(Dtypes, ArithmeticWrapsAndRoundsAfterEachOp) {
  for (Int length = 0; const DType dtype : std::span(kDtypes).first(kDtypes.size() - 1)) {
    std::vector functions = {Add, Sub, Mul, Maximum, Minimum, Equal, NotEqual, Less, LessEqual};
    if (is_integer(dtype))
      functions.insert(functions.end(), {BitAnd, BitOr, BitXor, RightShift, SquaredDifference});
    for (const Function function : functions) {
      length = length % 23 + 1;
      const auto build = [&](TestGraph& g) {
        const Expr x = apply(Square, {g.input({kRows, length}, dtype)});
        return Exprs{apply(function, {x, g.input({kRows, 1}, dtype)})};
      };
      expect_the_portable_result(build,
                                 text("{} of {}", EnumNameFunction(function), name_of(dtype)));
    }
    for (const Function function : {Neg, Abs, Sign, Relu, Relu6}) {
      expect_the_portable_result(
          [&](TestGraph& g) { return Exprs{apply(function, {g.input({kRows * length}, dtype)})}; },
          text("{} of {}", EnumNameFunction(function), name_of(dtype)));
    }
  }
}

}  // namespace
}  // namespace tfc::test
