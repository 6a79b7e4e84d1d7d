#include "kernels/threads/team.hpp"

#include <sched.h>

#include <utility>

#include "kernels/threads/barrier.hpp"
#include "kernels/threads/topology.hpp"
#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

/// A sleeping core of a virtual machine wakes slowly, and that wait would put the next waiter to
/// sleep too. But a core that sleeps takes over a worker that another process has pushed aside.
constexpr std::chrono::microseconds kBusyPatience{1000};
/// Enough for runs that follow each other at once.
constexpr std::chrono::microseconds kIdlePatience{200};

std::vector<Int> l3_caches_for(Int threads) {
  // Of two threads, a thief has only one to choose from.
  if (threads <= 2) return {};
  const Topology topology = Topology::of_this_thread();
  if (topology.l3_cache_count() <= 1) return {};
  std::vector<Int> caches(topology.cpus.back().number + 1);
  for (const Topology::Cpu& cpu : topology.cpus) caches[cpu.number] = cpu.l3_cache;
  return caches;
}

/// The start of what the thread will read: no more than waits in L2 until then.
std::span<const std::byte> upcoming_share(const Barrier::Job& job, Int thread) {
  constexpr Int kMostBytes = Int{128} << 10;
  const Interval share = share_of(std::ssize(job.upcoming), job.threads, thread);
  return job.upcoming.subspan(share.begin, std::min(share.size(), kMostBytes));
}

/// Goes in pieces that the core can have under way at once, and takes at least one.
template <class Predicate>
void prefetch_until(std::span<const std::byte> memory, const Predicate& is_time) {
  constexpr Int kLineBytes = 64;
  constexpr Int kPieceBytes = 16 * kLineBytes;
  constexpr int kIntoL2 = 2;
  for (Int offset = 0; offset < std::ssize(memory); offset += kLineBytes) {
    if (offset > 0 && offset % kPieceBytes == 0 && is_time()) return;
    __builtin_prefetch(memory.data() + offset, 0, kIntoL2);
  }
}

}  // namespace

Team::Team(Int threads, ThreadPool pool)
    : pool_(pool), queue_memory_(threads), l3_caches_(l3_caches_for(threads)) {
  if (threads <= 1 || pool.run != nullptr) return;
  barrier_ = std::make_unique<Barrier>(threads);
  try {
    start_workers(threads - 1);
  } catch (...) {
    barrier_->stop();
    throw;
  }
}

Team::~Team() {
  if (barrier_) barrier_->stop();
}

void Team::start_workers(Int count) {
  const auto serve = [](void* self, std::size_t thread) {
    static_cast<Team*>(self)->serve(static_cast<Int>(thread));
  };
  while (std::ssize(workers_) < count)
    workers_.emplace_back(Task{.function = serve, .argument = this, .index = workers_.size() + 1});
  barrier_->await_arrivals(count);
  barrier_->set_patience(kIdlePatience);
}

Team::Busy::Busy(Team& team) : team_(&team) {
  if (team.barrier_) team.barrier_->set_patience(kBusyPatience);
}

Team::Busy::~Busy() {
  if (team_->barrier_) team_->barrier_->set_patience(kIdlePatience);
}

WorkQueue Team::queue(Int threads, Int count, Int least_taken) {
  count_parts(count);
  WorkQueue queue(queue_memory_, threads, count, least_taken);
  if (pool_.parts != nullptr) queue.forbid_stealing();
  return queue;
}

/// A worker always has the same number, so that it meets the data that it left in its cache.
void Team::serve(Int thread) {
  Barrier& barrier = *barrier_;
  barrier.arrive();
  while (const Barrier::Job* job = barrier.next_job(thread)) {
    const ControlWordScope scope(job->control_word);
    discard_fetched_instructions();
    call(job->closure, job->body, thread);
    // The job may be overwritten as soon as this has arrived.
    const std::span<const std::byte> upcoming = upcoming_share(*job, thread);
    barrier.arrive();
    prefetch_until(upcoming, [&] { return barrier.has_call(thread); });
  }
}

void Team::call(const void* closure, void (*body)(const void*, Int), Int thread) noexcept {
  // No thread is pinned, since the CPUs are the application's. So each says where it is.
  if (const Int cpu = l3_caches_.empty() ? -1 : sched_getcpu();
      cpu >= 0 && cpu < std::ssize(l3_caches_))
    queue_memory_.place(thread, l3_caches_[cpu]);
  try {
    body(closure, thread);
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

/// A look at each worker's claim takes that line from its cache, so they first get a moment to
/// arrive, unless some were absent the last time.
void Team::join(Int threads, const void* closure, void (*body)(const void*, Int)) {
  Int workers = threads - 1;
  if (!had_absent_workers_ && barrier_->arrive_soon(workers)) return;
  for (Int thread = 1; thread < threads; ++thread) {
    if (!barrier_->take_back(thread)) continue;
    call(closure, body, thread);
    --workers;
  }
  // The workers read this line, so it is written only to change it.
  if (const bool has_absent = workers < threads - 1; has_absent != had_absent_workers_)
    had_absent_workers_ = has_absent;
  barrier_->await_arrivals(workers);
}

void Team::run(Int threads, const void* closure, void (*body)(const void* closure, Int thread)) {
  const Barrier::Job job{.closure = closure,
                         .body = body,
                         .control_word = current_control_word(),
                         .upcoming = upcoming_,
                         .threads = threads};
  if (pool_.run != nullptr) {
    auto task = [&](Int thread) {
      const ControlWordScope scope(job.control_word);
      discard_fetched_instructions();
      call(closure, body, thread);
    };
    const auto run_task = [](void* own, std::size_t thread) {
      (*static_cast<decltype(task)*>(own))(static_cast<Int>(thread));
    };
    pool_.run(pool_.self, static_cast<std::size_t>(threads), run_task, &task);
  } else if (threads == 1) {
    call(closure, body, 0);
  } else {
    barrier_->start(job);
    call(closure, body, 0);
    prefetch_until(upcoming_share(job, 0), [] { return true; });
    join(threads, closure, body);
  }
  if (!failure_) return;
  has_failed_.store(false);
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace tfc
