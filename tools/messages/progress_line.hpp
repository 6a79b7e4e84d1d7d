// How far the compiler has got, on standard error.
#pragma once

#include <indicators/progress_bar.hpp>
#include <string>
#include <string_view>

namespace tfc {

/// A bar if standard error is a terminal, which leaves nothing behind. With JSON messages, a
/// message for each change instead.
class ProgressLine {
 public:
  /// With `as_lines`, a line of text for each change in place of the bar.
  explicit ProgressLine(bool as_lines = false);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const;
  /// `done` is the share of the work, from 0 to 1.
  void show(std::string_view stage, double done);

 private:
  bool as_lines_;
  bool has_bar_;
  std::string last_line_;
  indicators::ProgressBar bar_;
};

}  // namespace tfc
