// Classifies 8x8 digits: classify PLAN SAMPLES. Each line of SAMPLES is a label and 64 pixels.

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <iostream>
#include <tfc/runtime.hpp>

namespace {

void classify(const std::string& plan_path, const std::string& samples_path) {
  const tfc::Plan plan(plan_path);
  tfc::Context context(plan);
  std::array<float, 64> image{};
  std::array<float, 10> scores{};
  context.bind_input("image", image.data(), image.size());
  context.bind_output("scores", scores.data(), scores.size());

  std::ifstream samples(samples_path);
  if (!samples) throw std::runtime_error("cannot read " + samples_path);
  for (int label = 0; samples >> label;) {
    for (float& pixel : image) samples >> pixel;
    context.run();
    const float* best = std::max_element(scores.begin(), scores.end());
    std::cout << "label " << label << ", predicted " << best - scores.data() << " with score "
              << *best << '\n';
  }

  constexpr int kRuns = 1000;
  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < kRuns; ++run) context.run();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  std::cout << "latency " << spent.count() / kRuns << " microseconds\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: classify PLAN SAMPLES\n";
    return 2;
  }
  try {
    std::cout.precision(3);
    classify(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
