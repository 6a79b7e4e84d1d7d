// libruntime as an application sees it.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "tests/runtime/digits.hpp"

namespace tfc::test {
namespace {

struct alignas(TFC_ALIGNMENT) AlignedBlock {
  std::array<char, TFC_ALIGNMENT> bytes;
};

std::vector<AlignedBlock> aligned_memory(std::size_t bytes) {
  return std::vector<AlignedBlock>((bytes / TFC_ALIGNMENT) + 2);
}

TEST(Api, TheHeaderHasTheLibrarysVersion) {
  EXPECT_EQ(std::to_string(TFC_VERSION_MAJOR) + '.' + std::to_string(TFC_VERSION_MINOR) + '.' +
                std::to_string(TFC_VERSION_PATCH),
            tfc_version());
}

TEST(Api, DescribesItsPorts) {
  const Plan plan(TFC_DIGITS_PLAN);
  EXPECT_EQ(plan.entries(), std::vector<std::string>{"main"});
  ASSERT_EQ(plan.inputs().size(), 1U);
  EXPECT_EQ(plan.inputs()[0].shape, (std::vector<std::int64_t>{1, 8, 8, 1}));
  EXPECT_EQ(plan.outputs("main")[0].name, "scores");
  EXPECT_EQ(plan.outputs()[0].count, 10U);
}

TEST(Api, AContextOutlivesItsPlanAndNeedsNoAlignment) {
  Context context{Plan(TFC_DIGITS_PLAN)};
  const Image image = ramp(0);
  const Scores expected = classify(context, image);
  EXPECT_NEAR(std::accumulate(expected.begin(), expected.end(), 0.0), 1, 1e-5);

  std::vector<float> memory(1 + 64 + 10);
  std::copy(image.begin(), image.end(), &memory[1]);  // NOLINT(modernize-use-ranges)
  context.bind_input(0, &memory[1], 64);
  context.bind_output(0, &memory[65], 10);
  context.run();
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), &memory[65]));
}

TEST(Api, LoadsFromMemory) {
  const Plan mapped(TFC_DIGITS_PLAN);
  const std::string file = content_of(TFC_DIGITS_PLAN);
  std::vector<AlignedBlock> memory = aligned_memory(file.size());
  char* start = reinterpret_cast<char*>(memory.data());
  file.copy(start, file.size());
  const Plan in_place = Plan::from_memory(start, file.size());
  EXPECT_EQ(classify(in_place), classify(mapped));
  EXPECT_EQ(in_place.info().content_hash, mapped.info().content_hash);
  EXPECT_EQ(Plan::from_memory(mapped.info().file, mapped.info().file_bytes).info().content_hash,
            mapped.info().content_hash);
  EXPECT_STREQ(in_place.info().compiler_version, tfc_version());
  EXPECT_EQ(status_of([&] { Plan::from_memory(start + 1, file.size()); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { Plan::from_memory(start, file.size() - 1); }), TFC_CORRUPT);
}

TEST(Api, ACopySurvivesItsSource) {
  PlanOptions options;
  options.copy = true;
  std::string file = content_of(TFC_DIGITS_PLAN);
  const std::string path = testing::TempDir() + "copied" + std::to_string(getpid()) + ".plan";
  std::ofstream(path, std::ios::binary) << file;
  const Plan of_file(path, options);
  const Plan of_memory = Plan::from_memory(file.data(), file.size(), options);
  std::filesystem::resize_file(path, 0);
  std::filesystem::remove(path);
  file.assign(file.size(), '?');
  EXPECT_EQ(classify(of_file), classify(Plan(TFC_DIGITS_PLAN)));
  EXPECT_EQ(classify(of_memory), classify(of_file));
}

TEST(Api, ChecksTheWeightsUnlessToldNotTo) {
  PlanOptions options;
  options.copy = true;
  std::string file = content_of(TFC_DIGITS_PLAN);
  const auto load = [&] { Plan::from_memory(file.data(), file.size(), options); };
  file.back() ^= 1;
  EXPECT_EQ(status_of(load), TFC_CORRUPT);
  options.skip_weight_checksum = true;
  EXPECT_EQ(status_of(load), TFC_OK);
  file[100] ^= 1;
  EXPECT_EQ(status_of(load), TFC_CORRUPT);
}

TEST(Api, CapsMemory) {
  PlanOptions options;
  const auto load = [&] { const Plan plan(TFC_DIGITS_PLAN, options); };
  const Plan unlimited(TFC_DIGITS_PLAN);
  options.max_bytes = unlimited.arena_bytes() + unlimited.info().repacked_bytes;
  EXPECT_EQ(status_of(load), TFC_OVER_LIMIT);
  options.max_bytes *= 2;
  EXPECT_EQ(status_of(load), TFC_OK);
}

TEST(Api, TakesTheCallersArena) {
  const Plan plan(TFC_DIGITS_PLAN);
  std::vector<AlignedBlock> memory = aligned_memory(plan.arena_bytes());
  char* start = reinterpret_cast<char*>(memory.data());
  const std::string poison(plan.arena_bytes(), '\xff');
  poison.copy(start, poison.size());
  EXPECT_EQ(classify(plan, {0, start, poison.size()}), classify(plan));
  EXPECT_NE(std::string(start, poison.size()), poison);
  EXPECT_EQ(status_of([&] { classify(plan, {0, start, poison.size() - 1}); }),
            TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { classify(plan, {0, start + 4, poison.size()}); }),
            TFC_INVALID_ARGUMENT);
}

TEST(Api, RefusesNullAndMisalignedPointers) {
  const Plan plan(TFC_DIGITS_PLAN);
  const Context context(plan);
  tfc_plan* no_plan = nullptr;
  tfc_context* no_context = nullptr;
  std::size_t number = 0;
  const char* name = nullptr;
  std::array<float, 65> data{};
  const char* misaligned = reinterpret_cast<char*>(data.data()) + 1;
  const std::vector<tfc_status> statuses = {
      tfc_plan_load(nullptr, nullptr, &no_plan),
      tfc_plan_load(TFC_DIGITS_PLAN, nullptr, nullptr),
      tfc_plan_load_memory(nullptr, 64, nullptr, &no_plan),
      tfc_plan_find_entry(nullptr, "image", nullptr, 0, &name),
      tfc_plan_find_entry(plan.handle(), "image", nullptr, 4, &name),
      tfc_plan_arena_bytes(nullptr, nullptr, &number),
      tfc_plan_arena_bytes(plan.handle(), nullptr, nullptr),
      tfc_context_create(nullptr, nullptr, &no_context),
      tfc_context_create(plan.handle(), nullptr, nullptr),
      tfc_context_find_input(nullptr, "image", &number),
      tfc_context_find_output(context.handle(), nullptr, &number),
      tfc_context_find_state(context.handle(), "x", nullptr),
      tfc_context_bind_input(nullptr, 0, data.data(), TFC_FLOAT32, 64),
      tfc_context_bind_input(context.handle(), 0, nullptr, TFC_FLOAT32, 64),
      tfc_context_bind_input(context.handle(), 0, misaligned, TFC_FLOAT32, 64),
      tfc_context_bind_output(context.handle(), SIZE_MAX, data.data(), TFC_FLOAT32, 10),
      tfc_context_read_state(nullptr, 0, data.data(), TFC_FLOAT32, 1),
      tfc_context_write_state(context.handle(), 0, data.data(), TFC_FLOAT32, 1),
      tfc_context_reset_state(nullptr),
      tfc_context_run(nullptr),
  };
  EXPECT_EQ(statuses, std::vector(statuses.size(), TFC_INVALID_ARGUMENT));
  EXPECT_EQ(tfc_plan_info(nullptr), nullptr);
  EXPECT_EQ(tfc_plan_entry(nullptr, 0), nullptr);
  EXPECT_EQ(tfc_plan_input(nullptr, nullptr, 0), nullptr);
  EXPECT_EQ(tfc_plan_output(plan.handle(), "no such entry", 0), nullptr);
  EXPECT_EQ(tfc_plan_state(nullptr, 0), nullptr);
  tfc_plan_destroy(nullptr);
  tfc_context_destroy(nullptr);
}

TEST(Api, RefusesMisuse) {
  const Plan plan(TFC_DIGITS_PLAN);
  Context context(plan);
  Image image{};
  const std::array<int, 64> integers{};
  EXPECT_EQ(status_of([] { const Plan missing("no such file"); }), TFC_FILE_ERROR);
  EXPECT_EQ(status_of([&] { const Context other(plan, "no such entry"); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.run(); }), TFC_INVALID_ARGUMENT);
  EXPECT_STREQ(tfc_last_error(), "input 'image' is not bound");
  EXPECT_EQ(status_of([&] { context.bind_input("x", image.data(), 64); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(1, image.data(), 64); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(0, image.data(), 63); }), TFC_INVALID_ARGUMENT);
  EXPECT_EQ(status_of([&] { context.bind_input(0, integers.data(), 64); }), TFC_INVALID_ARGUMENT);
  context.bind_input(0, image.data(), 64);
  context.bind_output(0, &image[54], 10);
  EXPECT_EQ(status_of([&] { context.run(); }), TFC_INVALID_ARGUMENT);
}

TEST(Api, TakesOptionsOfALaterReleaseOnlyIfTheyAreUnset) {
  struct {
    tfc_plan_options known;
    std::size_t later;
  } options{};
  options.known.size = sizeof options;
  tfc_plan* plan = nullptr;
  EXPECT_EQ(tfc_plan_load(TFC_DIGITS_PLAN, &options.known, &plan), TFC_OK);
  tfc_plan_destroy(plan);
  options.later = 1;
  EXPECT_EQ(tfc_plan_load(TFC_DIGITS_PLAN, &options.known, &plan), TFC_TOO_NEW);
  EXPECT_EQ(plan, nullptr);
}

}  // namespace
}  // namespace tfc::test
