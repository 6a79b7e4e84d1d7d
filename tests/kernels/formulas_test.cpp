// Each generated function against its definition in double, value by value, on each ISA.
// docs/differences.md states these bounds. TFC_SWEEP_POINTS sets how dense the sweep is.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>

#include "kernels/contract/rough_swish.hpp"
#include "schema/functions.hpp"
#include "support/failure.hpp"
#include "tests/support/test_graph.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

using enum Function;
using Limits = std::numeric_limits<float>;
using Curve = double (*)(double);

constexpr float kLeak = 0.2F;

/// The error may be `ulps` units in the last place of the true value, plus `absolute` * min(|x|,
/// 1).
struct Bound {
  Function function;
  Curve definition;
  double ulps = 0;
  double absolute = 0;
  /// For a function of e^u, u. Rounding u itself costs up to `ulps_per_exponent` * -u more.
  Curve exponent = nullptr;
  double ulps_per_exponent = 0;
};

double identity(double x) { return x; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double elu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }
double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
double gelu_exponent(double x) { return 2 * kGeluTanhScale * (x + kGeluTanhCubic * x * x * x); }

std::vector<Bound> bounds() {
  return {
      {Neg, [](double x) { return -x; }},
      {Abs, [](double x) { return std::abs(x); }},
      {Floor, [](double x) { return std::floor(x); }},
      {Ceil, [](double x) { return std::ceil(x); }},
      {Round, [](double x) { return std::nearbyint(x); }},
      {Relu, [](double x) { return x < 0 ? 0 : x; }},
      {Relu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {LeakyRelu, [](double x) { return x < 0 ? x * kLeak : x; }, 0.5},
      {Square, [](double x) { return x * x; }, 0.5},
      {Sqrt, [](double x) { return std::sqrt(x); }, 0.5},
      {Reciprocal, [](double x) { return 1 / x; }, 0.5},
      {Rsqrt, [](double x) { return 1 / std::sqrt(x); }, 1.5},
      {Softsign, [](double x) { return x / (1 + std::abs(x)); }, 1.5},
      {HardSwish, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }, 3},
      {Exp, [](double x) { return std::exp(x); }, 6},
      {Tanh, [](double x) { return std::tanh(x); }, 4},
      {Elu, [](double x) { return elu(x, 1); }, 2},
      {Selu, [](double x) { return kSeluScale * elu(x, kSeluAlpha); }, 4},
      {Softplus, [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }, 6},
      {Sigmoid, sigmoid, 4, 0, identity, 1.25},
      {Swish, [](double x) { return x * sigmoid(x); }, 4, 0, identity, 1.25},
      {GeluTanh, [](double x) { return x * sigmoid(gelu_exponent(x)); }, 4, 0, gelu_exponent, 3},
      {Gelu, gelu, 2, 4e-7},
      {Sign, [](double x) { return x > 0   ? 1
                                   : x < 0 ? -1
                                           : x; }},
      {Expm1, [](double x) { return std::expm1(x); }, 6},
      {Log, [](double x) { return std::log(x); }, 2},
      {Log1p, [](double x) { return std::log1p(x); }, 2},
      {Sin, [](double x) { return std::sin(x); }, 3},
      {Cos, [](double x) { return std::cos(x); }, 3},
      {Tan, [](double x) { return std::tan(x); }, 6},
      {Sinh, [](double x) { return std::sinh(x); }, 6},
      {Cosh, [](double x) { return std::cosh(x); }, 6},
      {Atan, [](double x) { return std::atan(x); }, 3},
      {Erf, [](double x) { return std::erf(x); }, 2},
  };
}

/// Floats of every size, more of them where the functions bend, and those around each edge.
std::vector<float> sweep() {
  const char* setting = std::getenv("TFC_SWEEP_POINTS");  // NOLINT(concurrency-mt-unsafe)
  const Int third = (setting != nullptr ? std::stoll(setting) : 45'000) / 3;
  std::vector<float> points = {0, -0.0F, Limits::infinity(), -Limits::infinity(),
                               Limits::quiet_NaN()};
  for (Int i = 0; i < third; ++i) {
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(third);
    points.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(std::ldexp(share, 32))));
    points.push_back(static_cast<float>(220 * share - 110));
    points.push_back(static_cast<float>(12 * share - 6));
  }
  for (const float edge : {Limits::min(), Limits::max(), std::log(Limits::min()),
                           std::log(Limits::max()), 0.5F, 1.5F, 3.0F, 6.0F, 8388608.0F}) {
    for (Int step = -16; step <= 16; ++step) {
      const auto near = std::bit_cast<float>(
          static_cast<std::uint32_t>(std::bit_cast<std::uint32_t>(edge) + step));
      points.insert(points.end(), {near, -near});
    }
  }
  // A signalling NaN would change as it is widened for the definition.
  std::ranges::replace_if(points, [](float x) { return std::isnan(x); }, Limits::quiet_NaN());
  // Kernels take denormals for zero.
  std::erase_if(points, [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; });
  return points;
}

std::vector<double> generated(Function function, const std::vector<float>& points, Isa isa,
                              float error = 0) {
  TestGraph g;
  const float alpha = function == LeakyRelu ? kLeak : error;
  g.add_outputs({apply({.function = function, .alpha = alpha}, {g.input({std::ssize(points)})})});
  CompiledPlan compiled = g.compiled(options_for(isa, 1, OnednnPolicy::kNever));
  for (const StoredStep* step : kernel_steps(compiled.plan.entries[0]->steps))
    EXPECT_EQ(step->kernel, "jit.elementwise");
  Runner runner(std::move(compiled));
  std::memcpy(runner.inputs()[0].data.data(), points.data(), points.size() * sizeof(float));
  runner.executor().run();
  return runner.outputs()[0].doubles();
}

/// In units in the last place, less what `bound` allows besides its `ulps`.
double error_of(const Bound& bound, double x, double got) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  // Below this, a part of a result may have been flushed to zero.
  constexpr double kTiny = 4.0 * Limits::min();
  const double wanted = bound.definition(x);
  if (std::isnan(wanted) || std::isnan(got))
    return std::isnan(wanted) == std::isnan(got) ? 0 : kWrong;
  if (got == wanted || got == static_cast<float>(wanted)) return 0;
  if (std::isinf(wanted) || std::isinf(got)) return kWrong;
  const double exponent = bound.exponent != nullptr ? std::min(bound.exponent(x), 0.0) : 0;
  if (std::max(std::abs(wanted), std::abs(got)) < kTiny) return 0;
  if (got == 0 && std::exp(exponent) < kTiny) return 0;
  const int binade = std::ilogb(std::max<double>(std::abs(wanted), Limits::min()));
  const double ulp = std::ldexp(Limits::epsilon(), binade);
  const double slack = bound.absolute * std::min(std::abs(x), 1.0);
  return (std::abs(got - wanted) - slack) / ulp + bound.ulps_per_exponent * exponent;
}

/// `function` of each of `firsts` with each of `seconds`.
void expect_within(const Bound& bound, double (*definition)(double, double),
                   const std::vector<float>& firsts, const std::vector<float>& seconds) {
  for (const Isa isa : host_isas()) {
    TestGraph g;
    g.add_outputs({apply(bound.function,
                         {g.input({std::ssize(firsts)}), g.input({std::ssize(seconds), 1})})});
    Runner runner(g.compiled(options_for(isa, 1, OnednnPolicy::kNever)));
    ASSERT_EQ(runner.executor().loaded().instructions.at(0).kernel->name, "jit.elementwise");
    for (Array& input : runner.inputs())
      std::ranges::copy(input.type.rank() == 1 ? firsts : seconds, input.data.as<float>().begin());
    runner.executor().run();
    const std::vector<double> results = runner.outputs()[0].doubles();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const float x = firsts[i % firsts.size()];
      const float y = seconds[i / firsts.size()];
      ASSERT_LE(error_of(bound, definition(x, y), results[i]), bound.ulps)
          << "of " << x << " and " << y << " on " << name_of(isa) << ": " << results[i];
    }
  }
}

TEST(Formulas, OfTwoOperands) {
  const std::vector<float> others = {0,
                                     -0.0F,
                                     1,
                                     -1,
                                     2,
                                     3,
                                     -3,
                                     0.5F,
                                     1 / 2.2F,
                                     2.2F,
                                     -7.3F,
                                     41,
                                     1e9,
                                     Limits::infinity(),
                                     Limits::quiet_NaN()};
  const auto power = [](double x, double y) { return std::pow(x, y); };
  expect_within({Pow, identity, 1.5}, power, sweep(), others);
  expect_within(
      {Atan2, identity, 3}, [](double y, double x) { return std::atan2(y, x); }, sweep(), others);

  std::vector<float> whole(255);
  std::ranges::iota(whole, 1);
  expect_within({Pow, identity}, power, whole, {1, 2, 3});
  expect_within({Pow, identity}, power, {2, 4, 10}, {4, 5, 6, 7, 8, 9, 10});
}

TEST(Formulas, GiveTheSameBitsOnEachInstructionSet) {
  // Results this small may have been flushed to zero on the way.
  constexpr double kNegligible = 1e-35;
  const std::vector<float> points = sweep();
  for (const Bound& bound : bounds()) {
    const std::vector<double> least = generated(bound.function, points, host_isas().front());
    const std::vector<double> best = generated(bound.function, points, host_isa());
    for (std::size_t i = 0; i < points.size(); ++i) {
      ASSERT_TRUE(least[i] == best[i] || (std::isnan(least[i]) && std::isnan(best[i])) ||
                  std::abs(least[i]) + std::abs(best[i]) < kNegligible)
          << EnumNameFunction(bound.function) << " of " << points[i];
    }
  }
}

TEST(Formulas, ARoughSwishKeepsToItsAllowance) {
  std::vector<float> points = sweep();
  std::erase_if(points, [](float x) { return !std::isfinite(x); });
  for (int i = -2000; i < 2000; ++i) points.push_back(static_cast<float>(i) / 100);
  for (const Isa isa : host_isas()) {
    const std::vector<double> results = generated(Swish, points, isa, rough_swish::kError);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double x = points[i];
      const double allowed = rough_swish::kError * std::min(std::abs(x), 1.0) +
                             Limits::epsilon() * std::max(x, 0.0) + Limits::min();
      ASSERT_NEAR(results[i], x * sigmoid(x), x < -10 ? 1.2e-4 : allowed) << x;
    }
  }
}

TEST(Formulas, StayWithinTheirBounds) {
  const std::vector<float> points = sweep();
  for (const Isa isa : host_isas()) {
    for (const Bound& bound : bounds()) {
      const std::vector<double> results = generated(bound.function, points, isa);
      double worst = 0;
      std::size_t at = 0;
      for (std::size_t i = 0; i < points.size(); ++i) {
        const double error = error_of(bound, points[i], results[i]);
        if (error <= worst) continue;
        worst = error;
        at = i;
      }
      RecordProperty(text("{}_{}", EnumNameFunction(bound.function), name_of(isa)),
                     text("{:.2f}", worst));
      EXPECT_LE(worst, bound.ulps)
          << EnumNameFunction(bound.function) << " on " << name_of(isa) << " of " << points[at]
          << " is " << results[at] << ", not " << bound.definition(points[at]);
    }
  }
}

}  // namespace
}  // namespace tfc::test
