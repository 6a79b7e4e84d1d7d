// What becomes of a loaded plan when its file changes.

#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/runtime/digits.hpp"

namespace tfc::test {
namespace {

class PlanFile : public testing::Test {
 protected:
  void SetUp() override { overwrite(content_of(TFC_DIGITS_PLAN)); }
  void TearDown() override { std::filesystem::remove(path_); }

  const std::string& path() const { return path_; }
  /// In place, as cp does it.
  void overwrite(const std::string& content) const {
    std::ofstream(path_, std::ios::binary) << content;
  }
  bool is_mapped() const { return content_of("/proc/self/maps").find(name_) != std::string::npos; }

 private:
  std::string name_ = "overwritten" + std::to_string(getpid()) + ".plan";
  std::string path_ = testing::TempDir() + name_;
};

TEST_F(PlanFile, MayBeOverwrittenOrTruncatedWhileThePlanRuns) {
  const Plan plan(path());
  Context context(plan);
  const Scores expected = classify(context, ramp(0));
  overwrite(std::string(plan.info().file_bytes, '?'));
  ASSERT_EQ(classify(context, ramp(0)), expected);
  overwrite("");
  EXPECT_EQ(classify(context, ramp(0)), expected);
  EXPECT_EQ(classify(plan), expected);
}

TEST_F(PlanFile, IsMappedOnlyOnRequest) {
  PlanOptions options;
  const Plan by_default(path(), options);
  options.map = options.copy = true;
  const Plan copied(path(), options);
  EXPECT_FALSE(is_mapped());
  options.copy = false;
  const Plan mapped(path(), options);
  EXPECT_TRUE(is_mapped());
  EXPECT_EQ(classify(mapped), classify(by_default));
}

}  // namespace
}  // namespace tfc::test
