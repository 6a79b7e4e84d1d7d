// Runs a routine outside any plan: to fold a constant, to time a kernel, or to test one.
#pragma once

#include "kernels/contract/routine.hpp"
#include "kernels/threads/team.hpp"
#include "support/buffer.hpp"

namespace tfc {

/// A routine with its own threads and scratch memory.
class LoneRoutine {
 public:
  /// Allocates scratch memory if `scratch` is null, and starts threads if there is no pool.
  explicit LoneRoutine(Routine routine, std::byte* scratch = nullptr, ThreadPool pool = {});

  /// A fault becomes a Failure. Without `strings`, all strings are empty and none can be made.
  void run(std::span<std::byte* const> tensors, StringMemory* strings = nullptr) const;

 private:
  Routine routine_;
  Buffer own_scratch_;
  std::byte* scratch_;
  std::shared_ptr<void> local_;
  std::unique_ptr<Team> team_;
};

/// What `routine.make_local` gives, if it has one. Fails where that gives nothing.
std::shared_ptr<void> local_for(const Routine& routine);

}  // namespace tfc
