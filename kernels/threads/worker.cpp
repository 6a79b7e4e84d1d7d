#include "kernels/threads/worker.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "support/failure.hpp"
#include "support/platform/cpu.hpp"
#include "support/platform/pages.hpp"

namespace tfc {
namespace {

/// Some microseconds, which is longer than most waits.
constexpr int kPausesBetweenYields = 256;

/// So that no task meets a page fault there.
[[gnu::noinline]] void touch_stack() {
  std::array<std::byte, std::size_t{64} << 10> stack{};
  touch_for_writing(stack);
}

}  // namespace

Worker::Worker() : process_(getpid()) {
  const auto start = [](void* self) -> void* {
    static_cast<Worker*>(self)->serve();
    return nullptr;
  };
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  // A fault of the thread's own must still reach the application's handler.
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS}) sigdelset(&all, own);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&thread_, nullptr, start, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) {
    fail(Cause::kOverLimit, "cannot start a thread ({}); ask for fewer threads",
         std::generic_category().message(error));
  }
  wait_until_done();
}

Worker::~Worker() {
  if (is_orphaned()) return;
  announce(State::kStopping, thread_sleeps_);
  pthread_join(thread_, nullptr);
}

bool Worker::is_orphaned() const { return getpid() != process_; }

void Worker::offer(const Task& task) {
  task_ = task;
  announce(State::kOffered, thread_sleeps_);
}

bool Worker::take_back() {
  State offered = State::kOffered;
  return state_.load() == offered && state_.compare_exchange_strong(offered, State::kIdle);
}

void Worker::wait_until_done() {
  await([](State state) { return state == State::kIdle; }, owner_sleeps_);
}

void Worker::serve() {
  pthread_setname_np(pthread_self(), "tfc");
  touch_stack();
  // The first look at the clock maps its pages.
  static_cast<void>(std::chrono::steady_clock::now());
  announce(State::kIdle, owner_sleeps_);
  const auto is_news = [](State state) { return state != State::kIdle; };
  for (State state{}; (state = await(is_news, thread_sleeps_)) != State::kStopping;) {
    if (!state_.compare_exchange_strong(state, State::kClaimed)) continue;
    task_();
    announce(State::kIdle, owner_sleeps_);
  }
}

template <class Predicate>
Worker::State Worker::await(const Predicate& is_wanted, std::atomic<bool>& sleeps) {
  using Clock = std::chrono::steady_clock;
  if (const State state = state_.load(); is_wanted(state)) return state;
  const auto start = Clock::now();
  while (Clock::now() - start < patience_.load(std::memory_order_relaxed)) {
    for (int pause = 0; pause < kPausesBetweenYields; ++pause) {
      if (const State state = state_.load(); is_wanted(state)) return state;
      pause_cpu();
    }
    // The thread that this one waits for may be waiting for this core.
    sched_yield();
  }
  sleeps.store(true);
  State state = state_.load();
  for (; !is_wanted(state); state = state_.load())
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, state, nullptr);
  sleeps.store(false);
  return state;
}

void Worker::announce(State state, const std::atomic<bool>& sleeps) {
  state_.store(state);
  if (sleeps.load()) syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace tfc
