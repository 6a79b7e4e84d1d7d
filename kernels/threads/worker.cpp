#include "kernels/threads/worker.hpp"

namespace tfc {

Worker::Worker()
    : thread_({.function = [](void* self, std::size_t) { static_cast<Worker*>(self)->serve(); },
               .argument = this}) {
  wait_until_done();
}

Worker::~Worker() { announce(kStopping); }

void Worker::offer(const Task& task) {
  task_ = task;
  announce(kBusy);
}

void Worker::wait_until_done() {
  while (state_.load() == kBusy) sleep_on(state_, kBusy);
}

void Worker::serve() {
  for (;; task_()) {
    announce(kIdle);
    while (state_.load() == kIdle) sleep_on(state_, kIdle);
    if (state_.load() == kStopping) return;
  }
}

void Worker::announce(std::uint32_t state) {
  state_.store(state);
  wake_sleepers_on(state_);
}

}  // namespace tfc
