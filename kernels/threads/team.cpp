#include "kernels/threads/team.hpp"

#include <exception>

#include "support/platform/control_word.hpp"

namespace tfc {
namespace {

/// A sleeping core of a virtual machine wakes slowly, and that wait would put the next waiter to
/// sleep too. But a core that sleeps takes over a worker that another process has pushed aside.
constexpr std::chrono::microseconds kBusyPatience{1000};
/// Enough for runs that follow each other at once.
constexpr std::chrono::microseconds kIdlePatience{200};

/// What the tasks of one run share.
struct Job {
  const void* closure;
  void (*body)(const void* closure, Int thread);
  ControlWord control_word = current_control_word();
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;

  static void run_task(void* self, std::size_t index) noexcept {
    Job& job = *static_cast<Job*>(self);
    const ControlWordScope scope(job.control_word);
    try {
      job.body(job.closure, static_cast<Int>(index));
    } catch (...) {
      if (!job.has_failed.exchange(true)) job.failure = std::current_exception();
    }
  }
};

}  // namespace

Team::Team(Int threads, ThreadPool pool) : pool_(pool), shares_(threads) {
  for (Int thread = 1; thread < threads && pool.run == nullptr; ++thread) workers_.emplace_back();
  set_patience(kIdlePatience);
}

void Team::set_patience(std::chrono::microseconds patience) {
  for (Worker& worker : workers_) worker.set_patience(patience);
}

Team::Busy::Busy(Team& team) : team_(&team) { team.set_patience(kBusyPatience); }

Team::Busy::~Busy() { team_->set_patience(kIdlePatience); }

void Team::run(Int threads, const void* closure, void (*body)(const void* closure, Int thread)) {
  Job job{.closure = closure, .body = body};
  const auto count = static_cast<std::size_t>(threads);
  if (pool_.run != nullptr) {
    pool_.run(pool_.self, count, Job::run_task, &job);
  } else {
    // A worker always has the same number, so that it meets the data that it left in its cache.
    for (std::size_t index = 1; index < count; ++index)
      workers_[index - 1].offer({.function = Job::run_task, .argument = &job, .index = index});
    Job::run_task(&job, 0);
    for (std::size_t index = 1; index < count; ++index) {
      if (workers_[index - 1].take_back()) Job::run_task(&job, index);
    }
    for (std::size_t index = 1; index < count; ++index) workers_[index - 1].wait_until_done();
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace tfc
