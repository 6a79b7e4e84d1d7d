// Classifies digits: classify PLAN. Each line of input is a label and 64 pixels.

#include <algorithm>
#include <iostream>

#include "digits.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: classify PLAN");
  Digits digits{tfc::Plan(argv[1])};
  for (int label = 0; std::cin >> label;) {
    for (float& pixel : digits.input_image()) std::cin >> pixel;
    digits.run();
    const auto& scores = digits.output_scores();
    const auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    std::cout << "label " << label << ", predicted " << best << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
