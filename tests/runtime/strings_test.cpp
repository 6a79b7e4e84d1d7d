// Ports of strings, through the C API, the C++ one and a generated class.

#include <gtest/gtest.h>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/interposer.hpp"
#include "tests/strings.hpp"

namespace tfc::test {
namespace {

using Views = std::vector<std::string_view>;
using namespace std::string_view_literals;

constexpr std::size_t kLimit = 16;

ContextOptions in_real_time() {
  ContextOptions options;
  options.real_time = true;
  return options;
}

Views views_of(const tfc_string* strings, std::size_t count) {
  Views views;
  for (std::size_t i = 0; i < count; ++i) views.emplace_back(strings[i].data, strings[i].size);
  return views;
}

class CStrings : public testing::Test {
 protected:
  CStrings() {
    context_.bind_output("twice", twice_.data(), twice_.size());
    context_.bind_output("words", words_.data(), words_.size());
    context_.bind_output("labels", labels_.data(), labels_.size());
  }

  /// It expects no allocation and no lock.
  tfc_status run(const std::vector<tfc_string>& text) {
    tfc_context* handle = context_.handle();
    const auto count = static_cast<std::int64_t>(text.size());
    const long before = allocations + locks;
    EXPECT_EQ(tfc_context_set_input_shape(handle, 0, &count, 1), TFC_OK);
    EXPECT_EQ(tfc_context_bind_input(handle, 0, text.data(), TFC_STRING, text.size()), TFC_OK);
    const tfc_status status = tfc_context_run(handle);
    EXPECT_EQ(allocations + locks, before);
    return status;
  }

  Plan plan_{TFC_STRINGS_PLAN, {1}};
  Context context_{plan_, {}, in_real_time()};
  std::array<tfc_string, 3> twice_{};
  std::array<tfc_string, 3 * (kLimit + 1)> words_{};
  std::array<tfc_string, 2> labels_{};
};

TEST_F(CStrings, APortTellsItsLimit) {
  EXPECT_EQ(plan_.inputs()[0].dtype, TFC_STRING);
  EXPECT_EQ(plan_.inputs()[0].string_bytes, kLimit);
  EXPECT_EQ(plan_.outputs()[0].string_bytes, 0U);
}

TEST_F(CStrings, OutputsOutliveTheInputs) {
  std::string text("a\0 \xff", 4);
  ASSERT_EQ(run({{text.data(), text.size()}, {nullptr, 0}}), TFC_OK);
  text.assign(4, '?');
  EXPECT_EQ(context_.output_shape("twice"), std::vector<std::int64_t>{2});
  EXPECT_EQ(views_of(twice_.data(), 2), Views({"a\0 \xff"
                                               "a\0 \xff"sv,
                                               ""}));
  EXPECT_EQ(views_of(words_.data(), context_.output_shape("words")[0]),
            Views({"a\0"sv, "\xff", ""}));
  EXPECT_EQ(views_of(labels_.data(), 2), Views({"no", "yes"}));
  EXPECT_NE(twice_[1].data, nullptr);
}

TEST_F(CStrings, TheLongestStringsFitInEveryRun) {
  const std::string spaces(kLimit, ' ');
  for (int round = 0; round < 3; ++round)
    ASSERT_EQ(run(std::vector<tfc_string>(3, {spaces.data(), kLimit})), TFC_OK) << tfc_last_error();
  EXPECT_EQ(views_of(&twice_[2], 1)[0], spaces + spaces);
  EXPECT_EQ(context_.output_shape("words")[0], static_cast<std::int64_t>(words_.size()));
}

TEST_F(CStrings, ABadStringFailsOnlyItsRun) {
  const std::string longer(kLimit + 1, 'a');
  for (const std::size_t size : {longer.size(), SIZE_MAX}) {
    EXPECT_EQ(run({{longer.data(), size}}), TFC_OVER_LIMIT);
    const std::string message = tfc_last_error();
    EXPECT_NE(message.find("input 'text'"), std::string::npos) << message;
    EXPECT_NE(message.find("--string-bytes"), std::string::npos) << message;
  }
  EXPECT_EQ(run({{nullptr, 1}}), TFC_BAD_DATA);
  ASSERT_EQ(run({{"ab", 2}}), TFC_OK);
  EXPECT_EQ(views_of(twice_.data(), 1)[0], "abab");
}

TEST_F(CStrings, AnOutputIsFedBackOnlyAsACopy) {
  ASSERT_EQ(run({{"a b", 3}}), TFC_OK);
  const std::string last(words_[1].data, words_[1].size);
  EXPECT_EQ(run({{"xyz", 3}, words_[1]}), TFC_BAD_DATA);
  EXPECT_NE(std::string_view(tfc_last_error()).find("copy it"), std::string::npos);
  // A constant lies in the plan, which no run changes.
  ASSERT_EQ(run({{"xyz", 3}, {last.data(), last.size()}, labels_[0]}), TFC_OK);
  EXPECT_EQ(views_of(twice_.data(), 3), Views({"xyzxyz", "bb", "nono"}));
}

TEST(StringViews, EachRunReadsThemAnew) {
  Context context{Plan(TFC_STRINGS_PLAN)};
  Views text = {"a", "b", {}};
  Views twice(100, "untouched");
  context.bind_input("text", text.data(), text.size());
  context.bind_output("twice", twice.data(), twice.size());
  context.run();
  text[1] = "c";
  const long before = allocations;
  context.run();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(Views(twice.begin(), twice.begin() + 4), Views({"aa", "cc", "", "untouched"}));
}

TEST(StringViews, OnlyABindingThatSucceedsReplacesThem) {
  Context context{Plan(TFC_STRINGS_PLAN)};
  const Views text = {"a", "b", "c", "d"};
  Views twice(3);
  context.bind_input(0, text.data(), 3);
  context.bind_output("twice", twice.data(), 3);
  const std::string_view* null = nullptr;
  EXPECT_EQ(status_of([&] { context.bind_input(0, text.data(), 4); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(0, null, 3); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(1, text.data(), 3); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_output("labels", twice.data(), 3); }),
            TFC_INVALID_ARGUMENT);
  context.run();
  EXPECT_EQ(twice, Views({"aa", "bb", "cc"}));

  twice.assign(3, "untouched");
  std::array<tfc_string, 3> strings{};
  context.bind_output("twice", strings.data(), 3);
  context.run();
  EXPECT_EQ(views_of(strings.data(), 3), Views({"aa", "bb", "cc"}));
  EXPECT_EQ(twice, Views(3, "untouched"));
}

TEST(StringViews, APortOfNumbersRefusesThem) {
  Context context{Plan(TFC_DIGITS_PLAN)};
  const Views views(Image().size());
  EXPECT_EQ(status_of([&] { context.bind_input(0, views.data(), views.size()); }),
            TFC_INVALID_ARGUMENT);
}

TEST(StringViews, AGeneratedClassAllocatesNothingAtANewShape) {
  Strings model(Plan(TFC_STRINGS_PLAN, {1}), in_real_time());
  const long before = allocations;
  model.input_text().resize(2);
  model.input_text()[0] = "to be";
  model.input_text()[1] = "or";
  model.run();
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(Views(model.output_words().begin(), model.output_words().end()),
            Views({"to", "be", "or"}));
  EXPECT_EQ(model.output_twice()(1), "oror");
  EXPECT_EQ(model.output_labels()[1], "yes");
}

}  // namespace
}  // namespace tfc::test
