#pragma once

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <utility>

namespace tfc {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  /// With `as_text`, a line for each change instead, for another program to read.
  explicit ProgressLine(bool as_text = false) : as_text_(as_text) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const {
    if (has_bar_) std::cerr << "\r\x1b[K";
  }

  void show(std::string_view stage, double done) {
    const auto percent = static_cast<std::size_t>(done * 99);
    if (as_text_) {
      const std::string line = std::to_string(percent) + "% " + std::string(stage);
      if (std::exchange(last_line_, line) != line) std::cerr << "tfc: progress: " + line + '\n';
    }
    if (!has_bar_) return;
    bar_.set_option(indicators::option::PostfixText(std::string(stage)));
    bar_.set_progress(percent);
  }

 private:
  bool as_text_;
  std::string last_line_;
  bool has_bar_ = !as_text_ && isatty(STDERR_FILENO) != 0;
  indicators::ProgressBar bar_{indicators::option::BarWidth(30),
                               indicators::option::Stream(std::cerr)};
};

}  // namespace tfc
