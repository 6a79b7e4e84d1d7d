// The choice of scales for weights of 8 and 4 bits.

#include "compiler/narrowing/rounding.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "schema/integer_weights.hpp"

namespace tfc::test {
namespace {

class Rounding : public testing::Test {
 protected:
  static constexpr Int kDepth = 300;
  static constexpr Int kColumns = 41;

  Rounding() {
    std::mt19937 generator(1);  // NOLINT(cert-*,*-seed): tests are deterministic
    std::normal_distribution<float> normal;
    for (Int i = 0; i < kDepth * kColumns; ++i)
      weights[i] = normal(generator) * std::pow(10.0F, static_cast<float>(i % kColumns - 20));
  }

  using Value = std::function<double(Int channel, Int column)>;

  /// The RMS error in the first `channels`, each column's as a share of its size.
  double error_of(const Value& value, Int channels = kDepth) const {
    double noise = 0;
    for (Int i = 0; i < channels * kColumns; ++i) {
      const double size = std::pow(10.0, i % kColumns - 20);
      noise += std::pow((value(i / kColumns, i % kColumns) - weights[i]) / size, 2);
    }
    return std::sqrt(noise / static_cast<double>(channels * kColumns));
  }

  Value in_int8() const {
    return [rounded = rounded_to_int8(task)](Int channel, Int column) {
      return rounded.codes[channel * kColumns + column] * double{rounded.scales[column]};
    };
  }

  Value in_int4() const {
    return [rounded = rounded_to_int4(task, Int4Grouping::kAdjacent, 255)](Int channel,
                                                                           Int column) {
      const Int group = column * rounded.groups + channel / int4::kGroupChannels;
      const Int code = rounded.codes[group * int4::kGroupChannels + channel % int4::kGroupChannels];
      return static_cast<double>(code * rounded.multipliers[group] +
                                 int4::kOffsetUnit * rounded.offsets[group]) *
             rounded.scales[column];
    };
  }

  /// With even steps from the least to the greatest of each run of `group` channels.
  Value by_extremes(Int group, double steps, bool is_symmetric) const {
    return [=, this](Int channel, Int column) {
      double low = HUGE_VAL;
      double high = -HUGE_VAL;
      for (Int i = channel / group * group; i < std::min(kDepth, (channel / group + 1) * group);
           ++i) {
        low = std::min<double>(low, weights[i * kColumns + column]);
        high = std::max<double>(high, weights[i * kColumns + column]);
      }
      if (is_symmetric) low = -(high = std::max(high, -low));
      const double step = (high - low) / steps;
      return low + step * std::round((weights[channel * kColumns + column] - low) / step);
    };
  }

  std::vector<float> weights = std::vector<float>(kDepth * kColumns);
  RoundingTask task{.shape = {.outer = kDepth, .columns = kColumns},
                    .weights = weights,
                    .importance = std::vector<float>(kDepth, 1),
                    .gains = std::vector<float>(kDepth, 1)};
};

TEST_F(Rounding, BeatsTheExtremes) {
  EXPECT_LT(error_of(in_int8()), 0.99 * error_of(by_extremes(kDepth, 254, true)));
  EXPECT_LT(error_of(in_int4()), 0.95 * error_of(by_extremes(int4::kGroupChannels, 15, false)));
}

TEST_F(Rounding, FavoursImportantChannels) {
  const double plain_int8 = error_of(in_int8(), 2);
  const double plain_int4 = error_of(in_int4(), 2);
  task.importance[0] = task.importance[1] = 1e4;
  EXPECT_LT(error_of(in_int8(), 2), 0.6 * plain_int8);
  EXPECT_LT(error_of(in_int4(), 2), 0.3 * plain_int4);
}

TEST_F(Rounding, KeepsZerosAndConstantColumns) {
  for (Int i = 0; i < kDepth * kColumns; ++i) weights[i] = static_cast<float>(i % kColumns % 3 - 1);
  for (const Value& value : {in_int8(), in_int4()}) {
    EXPECT_NEAR(value(7, 0), -1, 0.005);
    EXPECT_EQ(value(7, 1), 0);
    EXPECT_NEAR(value(kDepth - 1, 2), 1, 0.005);
  }
}

}  // namespace
}  // namespace tfc::test
