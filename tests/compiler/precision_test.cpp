// The arithmetic by which reduced layers are judged and chosen.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "compiler/precision/blame.hpp"
#include "compiler/precision/sample_error.hpp"

namespace tfc {
namespace {

TEST(ErrorBound, LetsOneInTenBeAnything) {
  std::vector<double> errors(20, 0.01);
  errors[3] = errors[7] = HUGE_VAL;
  EXPECT_EQ(error_bound(errors), 0.01);
  errors[11] = 0.9;
  EXPECT_GE(error_bound(errors), 0.9);
}

TEST(ErrorBound, HoldsForNineInTenOfOtherInputs) {
  constexpr int kCalibrations = 2000;
  std::mt19937 generator(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat
  std::lognormal_distribution<double> error(-4, 0.5);
  for (const int set_aside : {10, 20, 200}) {
    int within = 0;
    for (int i = 0; i < kCalibrations; ++i) {
      std::vector<double> errors(set_aside);
      std::ranges::generate(errors, [&] { return error(generator); });
      within += error(generator) <= error_bound(errors) ? 1 : 0;
    }
    EXPECT_GT(within, 0.9 * kCalibrations) << set_aside;
    EXPECT_LT(within, 0.98 * kCalibrations) << set_aside;
  }
}

TEST(Blame, FindsTheNoisyPartsInFewTrials) {
  for (const Int count : {10, 100, 1000}) {
    std::vector<double> real(count, 1e-6);
    real[count / 3] = 0.5;
    real[count - 1] = 0.2;
    Int trials = 0;
    const std::vector<double> found =
        noise_of_each(std::vector<double>(count, 1), [&](Interval parts) {
          ++trials;
          return std::accumulate(real.begin() + parts.begin, real.begin() + parts.end, 0.0);
        });
    EXPECT_LE(trials, std::min<Int>(count, 60));
    for (Int part = 0; part < count; ++part) EXPECT_NEAR(found[part], real[part], 1e-9) << part;
  }
}

}  // namespace
}  // namespace tfc
