// The example's model, as an application uses it. TFC_DIGITS_PLAN is its plan's path.
#pragma once

#include <array>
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

/// A plan of tests/compatibility.
inline std::string released_plan(const std::string& name) {
  return TFC_RELEASED_PLANS "/format1/" + name + ".plan";
}

}  // namespace tfc::test
