#pragma once

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace tfc {

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }

  void show(std::string_view stage, double done) {
    if (!is_shown_) return;
    bar_.set_option(indicators::option::PostfixText(std::string(stage)));
    bar_.set_progress(static_cast<std::size_t>(done * 99));
  }

 private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  indicators::ProgressBar bar_{indicators::option::BarWidth(30),
                               indicators::option::Stream(std::cerr)};
};

}  // namespace tfc
