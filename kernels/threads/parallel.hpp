// The one way in which kernels use threads.
#pragma once

#include "support/integers.hpp"

namespace tfc {

using ThreadBody = void (*)(const void* closure, Int thread);
void run_on_threads(Int threads, ThreadBody body, const void* closure);

/// Calls `body(thread)` for each thread below `threads`. It allocates nothing, and passes on an
/// exception of any call.
template <class Body>
void parallel(Int threads, const Body& body) {
  if (threads == 1) {
    body(Int{0});
    return;
  }
  run_on_threads(
      threads,
      [](const void* closure, Int thread) { (*static_cast<const Body*>(closure))(thread); }, &body);
}

/// Calls `body(items, thread)` with an equal share of `count` items for each thread.
template <class Body>
void parallel_for(Int threads, Int count, const Body& body) {
  parallel(threads, [&](Int thread) { body(share_of(count, threads, thread), thread); });
}

/// While it lives, oneDNN plans for and runs on `threads` threads when called from this one.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(Int threads);
  ~ThreadCountScope();
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;

 private:
  int previous_;
};

/// While it lives, this thread treats denormals as zero, as TensorFlow's threads do; they cost up
/// to twenty times the time. `parallel` passes that on by itself, but oneDNN does not, so the other
/// threads of a team of `onednn_threads` are set too.
class FlushDenormalsScope {
 public:
  explicit FlushDenormalsScope(Int onednn_threads);
  ~FlushDenormalsScope();
  FlushDenormalsScope(const FlushDenormalsScope&) = delete;
  FlushDenormalsScope& operator=(const FlushDenormalsScope&) = delete;

 private:
  Int threads_;
};

}  // namespace tfc
