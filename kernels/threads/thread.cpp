#include "kernels/threads/thread.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <system_error>

#include "support/failure.hpp"
#include "support/platform/pages.hpp"

namespace tfc {
namespace {

/// So that no task meets a page fault, on the stack or where the clock and the CPU are read.
[[gnu::noinline]] void touch_own_pages() {
  std::array<std::byte, std::size_t{64} << 10> stack{};
  touch_for_writing(stack);
  static_cast<void>(std::chrono::steady_clock::now());
  static_cast<void>(sched_getcpu());
}

}  // namespace

Thread::Thread(const Task& task) : task_(task), process_(getpid()) {
  const auto start = [](void* own_task) -> void* {
    pthread_setname_np(pthread_self(), "tfc");
    touch_own_pages();
    (*static_cast<const Task*>(own_task))();
    return nullptr;
  };
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  // A fault of the thread's own must still reach the application's handler.
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS}) sigdelset(&all, own);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&thread_, nullptr, start, &task_);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) {
    fail(Cause::kOverLimit, "cannot start a thread ({}); ask for fewer threads",
         std::generic_category().message(error));
  }
}

Thread::~Thread() {
  if (!is_orphaned()) pthread_join(thread_, nullptr);
}

bool Thread::is_orphaned() const { return getpid() != process_; }

}  // namespace tfc
