// The ways in which kernels use threads. On one thread they leave the call's team alone.
#pragma once

#include "kernels/contract/routine.hpp"
#include "kernels/threads/team.hpp"

namespace tfc {

/// Calls `body(thread)` for each thread below `threads`. See `Team::run`.
template <class Body>
void parallel(const Call& call, Int threads, const Body& body) {
  if (threads == 1) return body(Int{0});
  call.team->run(threads, body);
}

/// Calls `body(items, thread)` with an equal share of `count` items for each thread.
template <class Body>
void parallel_for(const Call& call, Int threads, Int count, const Body& body) {
  if (threads > 1) call.team->count_parts(count);
  parallel(call, threads, [&](Int thread) { body(share_of(count, threads, thread), thread); });
}

/// Calls `body(queue, thread)` for each thread, with one queue of `count` items for them all.
template <class Body>
void parallel_queue(const Call& call, Int threads, Int count, Int least_taken, const Body& body) {
  WorkQueue queue = threads == 1 ? WorkQueue(count) : call.team->queue(threads, count, least_taken);
  parallel(call, threads, [&](Int thread) { body(queue, thread); });
}

}  // namespace tfc
