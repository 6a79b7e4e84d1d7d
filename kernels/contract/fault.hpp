// Why a step could not finish. A fault takes the place of an exception, which would allocate.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "support/integers.hpp"

namespace tfc {

/// Only the first report counts. Its text must last until the run has ended.
class Fault {
 public:
  /// Each "{}" in `message` stands for the next number.
  void report(std::string_view message, Int first = 0, Int second = 0) {
    record({.message = message, .numbers = {first, second}});
  }
  /// The same, where "{s}" stands for the start of `subject`, with its odd bytes escaped.
  void report_on(std::string_view subject, std::string_view message, Int first = 0,
                 Int second = 0) {
    record({.message = message, .numbers = {first, second}, .subject = subject});
  }
  /// For data that the model would take, but for which the plan has no room.
  void report_over_limit(std::string_view message, Int first = 0, Int second = 0) {
    record({.message = message, .numbers = {first, second}, .is_over_limit = true});
  }
  /// For text of the model's, which is taken as it is.
  void report_text(std::string_view message) { record({.message = message, .is_literal = true}); }

  bool has_occurred() const { return has_occurred_.load(std::memory_order_relaxed); }
  bool is_over_limit() const { return report_.is_over_limit; }
  void clear() { has_occurred_.store(false, std::memory_order_relaxed); }

  /// Writes as much of the message as fits, and returns what it wrote.
  std::string_view describe(std::span<char> room) const;

 private:
  struct Report {
    std::string_view message;
    std::array<Int, 2> numbers{};
    std::string_view subject;
    bool is_literal = false;
    bool is_over_limit = false;
  };

  void record(const Report& report) {
    if (!has_occurred_.exchange(true)) report_ = report;
  }

  std::atomic<bool> has_occurred_ = false;
  Report report_;
};

}  // namespace tfc
