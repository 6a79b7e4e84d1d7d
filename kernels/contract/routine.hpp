// A prepared step, and what it is given for one run.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "support/integers.hpp"
#include "support/memory.hpp"

namespace tfc {

class Team;

/// Why a step could not finish. A fault takes the place of an exception, which would allocate.
class Fault {
 public:
  /// Only the first report counts. Each "{}" in `message` stands for the next number, and the text
  /// must last as long as the routine.
  void report(std::string_view message, Int first = 0, Int second = 0) {
    if (has_occurred_.exchange(true)) return;
    message_ = message;
    numbers_ = {first, second};
    has_numbers_ = true;
  }
  /// The same for text of the model's, which is taken as it is.
  void report_text(std::string_view message) {
    if (has_occurred_.exchange(true)) return;
    message_ = message;
    has_numbers_ = false;
  }
  bool has_occurred() const { return has_occurred_.load(std::memory_order_relaxed); }
  void clear() { has_occurred_.store(false, std::memory_order_relaxed); }

  /// Writes as much of the message as fits, and returns what it wrote.
  std::string_view describe(std::span<char> room) const;

 private:
  std::atomic<bool> has_occurred_ = false;
  std::string_view message_;
  std::array<Int, 2> numbers_{};
  bool has_numbers_ = false;
};

/// The memory and the threads of one run of a step.
struct Call {
  /// The address of each of the step's tensors.
  std::span<std::byte* const> tensors;
  /// Aligned, and of no defined content.
  std::byte* scratch = nullptr;
  /// What the routine's `make_local` gave this context.
  void* local = nullptr;
  /// Has at least as many threads as the routine.
  Team* team = nullptr;
  Fault* fault = nullptr;

  float* floats(Int tensor) const { return reinterpret_cast<float*>(tensors[tensor]); }
  /// The call for a routine within this one.
  Call with(std::span<std::byte* const> addresses, std::byte* own_scratch) const {
    return {addresses, own_scratch, local, team, fault};
  }
};

/// A ranged step is given twice the scratch that it needs at its probe, and this for each thread.
inline constexpr Int kSpareScratchBytes = Int{256} << 10;

/// A step that is ready to run, in many contexts at once. A run throws nothing, and takes a few
/// kilobytes of stack. Except in oneDNN, it also allocates nothing and takes no lock.
struct Routine {
  Closure<void(const Call&)> run;
  Int threads = 1;
  Int scratch_bytes = 0;
  /// The size of the computed tensors that each run first copies into another layout.
  Int converted_bytes = 0;
  /// The weights that its threads read once, each an equal share, if that is what takes its time.
  /// The steps before it then prefetch them.
  struct {
    Int tensor = 0;
    Int bytes = 0;
  } streamed;
  /// Makes what a context must have to itself, or null if that fails. May be empty.
  Closure<std::shared_ptr<void>()> make_local;
};

}  // namespace tfc
