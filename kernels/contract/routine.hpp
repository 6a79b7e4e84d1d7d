// A prepared step, and what it is given for one run.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "kernels/contract/fault.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace tfc {

class StringMemory;
class Team;

/// The memory and the threads of one run of a step.
struct Call {
  /// The address of each of the step's tensors.
  std::span<std::byte* const> tensors;
  /// Aligned, and of no defined content.
  std::byte* scratch = nullptr;
  /// What the routine's `make_local` gave this context.
  void* local = nullptr;
  /// Has at least as many threads as the routine.
  Team* team = nullptr;
  Fault* fault = nullptr;
  /// What the references in its tensors of strings point into.
  StringMemory* strings = nullptr;

  float* floats(Int tensor) const { return reinterpret_cast<float*>(tensors[tensor]); }
  /// The call for a routine within this one.
  Call with(std::span<std::byte* const> addresses, std::byte* own_scratch) const {
    return {addresses, own_scratch, local, team, fault, strings};
  }
};

/// A ranged step is given twice the scratch that it needs at its probe, and this for each thread.
inline constexpr Int kSpareScratchBytes = Int{256} << 10;

/// A step that is ready to run, in many contexts at once. A run throws nothing, and takes a few
/// kilobytes of stack. Except in oneDNN, it also allocates nothing and takes no lock.
struct Routine {
  Closure<void(const Call&)> run;
  Int threads = 1;
  Int scratch_bytes = 0;
  /// The size of the computed tensors that each run first copies into another layout.
  Int converted_bytes = 0;
  /// The weights that its threads read once, each an equal share, if that is what takes its time.
  /// The steps before it then prefetch them.
  struct {
    Int tensor = 0;
    Int bytes = 0;
  } streamed;
  /// Makes what a context must have to itself, or null if that fails. May be empty.
  Closure<std::shared_ptr<void>()> make_local;
};

}  // namespace tfc
