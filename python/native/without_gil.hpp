// Work that is done without the GIL, and what becomes of it when the interpreter exits.
#pragma once

#include <atomic>
#include <tfc/runtime.hpp>

#include "python/native/objects.hpp"

namespace tfc::python {

/// Lets Python's other threads run while it lives. No object may be touched meanwhile.
class WithoutGil {
 public:
  /// `running` is the context to cancel if the interpreter exits meanwhile.
  explicit WithoutGil(const Context* running = nullptr);
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Makes the interpreter's exit wait for such work, which a daemon thread may still be doing.
  /// It must not outlast the static objects of the runtime and of oneDNN.
  static void await_at_exit();

 private:
  const Context* running_;
  std::atomic<bool> is_working_ = true;
  PyThreadState* thread_ = nullptr;
};

}  // namespace tfc::python
