#include <gtest/gtest.h>

#include <random>

#include "schema/sizes/size_table.hpp"

namespace tfc::test {
namespace {

class Sizes : public testing::Test {
 protected:
  Dim symbol(Int least, Int most, const std::string& name = "") {
    return table_.add_symbol(SizeKind::Given, least, most, name, "x[0]");
  }
  static Int value_at(Dim size, const DimMap<Int>& symbols) {
    return value_of(size, [&](Dim symbol) { return symbols.at(symbol); });
  }

 private:
  SizeTable table_;
};

TEST_F(Sizes, ThatAreSpelledDifferentlyAreEqual) {
  const Dim b = symbol(1, 8);
  const Dim n = symbol(0, 100'000);
  EXPECT_EQ(b * n * 384 / (b * 12), n * 32);
  EXPECT_EQ(n + (16 - n), Dim(16));
  EXPECT_EQ(ceil_div(ceil_div(n, 2), 2), ceil_div(n, 4));
  EXPECT_TRUE((n + -n % 8).is_multiple_of(8));
  EXPECT_EQ(least_of(n, n + b), n);
  EXPECT_NE(n / 2 * 2, n);
  EXPECT_TRUE(is_at_most(n / 2 * 2, n));
  EXPECT_FALSE(may_equal(b + 8, b));
}

// A size that compared with a number would answer for every run what holds only for some.
static_assert(!std::convertible_to<Dim, Int> && !std::equality_comparable_with<Dim, Int> &&
              !std::totally_ordered<Dim>);

TEST_F(Sizes, AreWrittenWithTheirNamesAndFormulas) {
  const Dim b = symbol(1, 8, "b");
  const Dim n = symbol(0, 10'000, "n");
  EXPECT_EQ(to_string(b * 3 - 1), "3 * b - 1 = 2..23");
  EXPECT_EQ(to_string(ceil_div(n, 4) * b), "b * ((n + 3) / 4) = 0..20000");
  EXPECT_EQ(to_string(least_of(n, 7)), "min(n, 7) = 0..7");
  EXPECT_EQ(to_string(Dims{symbol(1, 4), 3}), "[x[0] = 1..4, 3]");
  Dim nested = n;
  for (Int depth = 0; depth < 30; ++depth) nested = least_of(nested + b, n * 2) - 3;
  EXPECT_TRUE(to_string(nested).starts_with("a function of b and n = ")) << to_string(nested);
}

TEST_F(Sizes, AreBoundedByWhatTheirSymbolsCanMakeTogether) {
  const Dim h = symbol(8, 256);
  const Dim w = symbol(8, 256);
  EXPECT_EQ(h * w / (h / 4 * (w / 4) * 16), Dim(1));
  const Dim batch = symbol(1, 4) * h * w / (h / 7 * (w / 7) * 49);
  EXPECT_LE((batch * (h / 7) * (w / 7) * 49).most(), 2 * 4 * 256 * 256);
}

/// The table simplifies as it goes, so each formula is worked out beside it in plain numbers.
TEST_F(Sizes, KeepTheirValuesTheirBoundsAndTheirOrder) {
  constexpr Int kPoints = 40;
  struct Formula {
    Dim size;
    Ints values;
  };
  std::mt19937 generator(1);  // NOLINT(cert-*,*-seed)
  const auto between = [&](Int low, Int high) {
    return std::uniform_int_distribution(low, high)(generator);
  };
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Formula> formulas;
    std::vector<DimMap<Int>> points(kPoints);
    for (const Int most : {Int{9}, trial % 2 == 0 ? Int{70} : Int{9000}}) {
      Formula& given = formulas.emplace_back(symbol(between(0, 3), most));
      for (auto& point : points) {
        const Int least = given.size.least();
        given.values.push_back(point[given.size] = std::clamp(
                                   between(least - most / 4, most + most / 4), least, most));
      }
    }
    for (const Int number : {between(-9, -1), between(1, 4), between(2, 16)})
      formulas.push_back({number, Ints(kPoints, number)});
    const auto any = [&] { return formulas[between(0, std::ssize(formulas) - 1)]; };
    for (int step = 0; step < 14; ++step) {
      const auto kind = static_cast<SizeKind>(
          between(std::to_underlying(SizeKind::Sum), std::to_underlying(SizeKind::Greatest)));
      const Formula a = any();
      const Formula b = any();
      if (kind == SizeKind::Quotient && b.size.least() <= 0) continue;
      if (std::max({a.size.most(), -a.size.least(), b.size.most(), -b.size.least()}) > 100'000)
        continue;
      Formula& made = formulas.emplace_back(Dim::combine(kind, a.size, b.size));
      const bool is_ordered = is_at_most(a.size, b.size);
      for (Int i = 0; i < kPoints; ++i) {
        const Int value = made.values.emplace_back(combined(kind, a.values[i], b.values[i]));
        ASSERT_EQ(value_at(made.size, points[i]), value) << trial;
        ASSERT_TRUE(made.size.least() <= value && value <= made.size.most()) << trial;
        ASSERT_TRUE(!is_ordered || a.values[i] <= b.values[i]) << trial;
      }
    }
  }
}

}  // namespace
}  // namespace tfc::test
