// Finds digits in frames of any size, which it reads from standard input as plain PGM images.

#include <iostream>
#include <string>

#include "detector.hpp"

int main() try {
  constexpr int kModelsWhite = 16;
  Detector detector(Detector::embedded_plan());
  std::string format;
  std::size_t width = 0;
  std::size_t height = 0;
  for (int white = 0; std::cin >> format >> width >> height >> white && white > 0;) {
    detector.input_frame().resize(height, width);
    for (std::uint8_t& pixel : detector.input_frame()) {
      int grey = 0;
      std::cin >> grey;
      pixel = static_cast<std::uint8_t>(grey * kModelsWhite / white);
    }
    detector.run();

    const auto& boxes = detector.output_boxes();
    const auto& digits = detector.output_digits();
    std::cout << "frame " << width << "x" << height << '\n';
    for (std::size_t box = 0; box < digits.size(); ++box) {
      std::cout << "  digit " << digits(box) << " from " << boxes(box, 1) << "," << boxes(box, 0)
                << " to " << boxes(box, 3) << "," << boxes(box, 2) << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
