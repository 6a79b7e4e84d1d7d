#include "python/native/without_gil.hpp"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <chrono>
#include <thread>
#include <vector>

namespace tfc::python {
namespace {

/// Guarded by the GIL.
constinit std::vector<const WithoutGil*> unlocked_scopes;

}  // namespace

WithoutGil::WithoutGil(const Context* running) : running_(running) {
  unlocked_scopes.push_back(this);
  thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  is_working_.store(false, std::memory_order_release);
  PyEval_RestoreThread(thread_);
  std::erase(unlocked_scopes, this);
}

void WithoutGil::await_at_exit() {
  // Python calls this last, when no other thread can take the GIL any more.
  Py_AtExit([] {
    for (const WithoutGil* scope : unlocked_scopes) {
      while (scope->is_working_.load(std::memory_order_acquire)) {
        if (scope->running_ != nullptr) scope->running_->cancel();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
  });
  // A child process has none of the other threads.
  pthread_atfork(nullptr, nullptr, [] { unlocked_scopes.clear(); });
}

}  // namespace tfc::python

// Up to 3.13, an exiting Python ends a daemon thread with pthread_exit when that asks for the GIL,
// which any call into Python may do. That unwinds the stack, which would run our destructors
// without the GIL, or abort the process. So the linker sends the unwinding of this module's frames
// here first, and such a thread sleeps until the process ends, as it does from Python 3.14 on.
// NOLINTBEGIN(readability-identifier-naming, clang-diagnostic-reserved-identifier): for --wrap
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* frame) {
  if ((actions & _UA_FORCE_UNWIND) == 0)
    return __real___gxx_personality_v0(version, actions, kind, exception, frame);
  while (true) pause();
}
}
// NOLINTEND(readability-identifier-naming, clang-diagnostic-reserved-identifier)
