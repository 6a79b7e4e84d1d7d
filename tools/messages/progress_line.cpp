#include "tools/messages/progress_line.hpp"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "support/failure.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {

ProgressLine::ProgressLine(bool as_lines)
    : as_lines_(as_lines && message_format() == MessageFormat::kText),
      has_bar_(!as_lines && message_format() == MessageFormat::kText && isatty(STDERR_FILENO) != 0),
      bar_(indicators::option::BarWidth(30), indicators::option::Stream(std::cerr)) {}

void ProgressLine::clear() const {
  if (has_bar_) std::cerr << "\r\x1b[K";
}

void ProgressLine::show(std::string_view stage, double done) {
  // At 100 the bar would end its line, and could not be cleared.
  const auto percent = static_cast<std::size_t>(done * 99);
  const std::string line = text("{}% {}", percent, stage);
  if (std::exchange(last_line_, line) != line) {
    if (as_lines_) std::cerr << text("tfc: progress: {}\n", line);
    send_message("progress", line,
                 {{"stage", stage}, {"done", static_cast<double>(percent) / 100}});
  }
  if (!has_bar_) return;
  bar_.set_option(indicators::option::PostfixText(std::string(stage)));
  bar_.set_progress(percent);
}

}  // namespace tfc
