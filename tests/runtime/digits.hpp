// The example's model, as an application uses it. TFC_DIGITS_PLAN is its plan's path.
#pragma once

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <tfc/runtime.hpp>

namespace tfc::test {

using Image = std::array<float, 64>;
using Scores = std::array<float, 10>;

inline Image ramp(float first) {
  Image image{};
  std::iota(image.begin(), image.end(), first);
  for (float& pixel : image) pixel /= 8;
  return image;
}

inline Scores classify(Context& context, const Image& image) {
  Scores scores{};
  context.bind_input("image:0", image.data(), image.size());
  context.bind_output(0, scores.data(), scores.size());
  context.run();
  return scores;
}

inline Scores classify(const Plan& plan, const ContextOptions& options = {}) {
  Context context(plan, {}, options);
  return classify(context, ramp(0));
}

inline tfc_status status_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.status();
  }
  return TFC_OK;
}

inline std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline long entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

/// On x86 a plan of tests/compatibility, and on AArch64 one that is compiled from the same fixture.
inline std::string fixture_plan(const std::string& name) {
  return TFC_FIXTURE_PLANS "/" + name + ".plan";
}

// NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
inline bool is_emulated() { return std::getenv("TFC_EMULATED") != nullptr; }

/// An emulator takes hundreds of times as long for each.
inline int repeats(int count) { return is_emulated() ? count / 25 : count; }

}  // namespace tfc::test
