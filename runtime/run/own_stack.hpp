// A stack that any thread can run a task on, so that the thread's own may be small or untouched.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/threads/thread.hpp"
#include "support/integers.hpp"

namespace tfc {

class OwnStack {
 public:
  explicit OwnStack(Int bytes);
  ~OwnStack();
  OwnStack(const OwnStack&) = delete;
  OwnStack& operator=(const OwnStack&) = delete;

  /// Without the page that guards its end.
  std::span<std::byte> memory() const;
  void run(const Task& task) const;

 private:
  std::span<std::byte> mapping_;
};

}  // namespace tfc
