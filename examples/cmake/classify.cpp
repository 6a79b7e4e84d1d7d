// Classifies digits with a plan that is linked in. Each line of input is a label and 64 pixels.

#include <algorithm>
#include <iostream>

#include "digits.hpp"

int main() try {
  Digits digits(Digits::embedded_plan());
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
