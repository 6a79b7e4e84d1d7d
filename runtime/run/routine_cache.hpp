// The routines that one context has prepared for the sizes that it has met.
#pragma once

#include "kernels/contract/routine_memory.hpp"
#include "runtime/load/loaded_plan.hpp"
#include "runtime/run/size_values.hpp"
#include "support/failure.hpp"

namespace tfc {

/// It starts afresh whenever it is full, so its memory stays within the bytes that it is given.
class RoutineCache {
 public:
  RoutineCache(const LoadedEntry& loaded, PrepareOptions options, Int bytes, bool is_real_time);
  ~RoutineCache();
  RoutineCache(const RoutineCache&) = delete;
  RoutineCache& operator=(const RoutineCache&) = delete;

  /// The routine of a ranged instruction at the present sizes, which lasts until the next call.
  /// Null if the sizes do not suit the step, with the reason in `refusal`.
  const PreparedStep* routine_for(Int instruction, SizeValues& sizes) noexcept;
  std::string_view refusal() const { return refusal_.data(); }
  Cause cause_of_refusal() const { return cause_; }

  /// What the instruction was last given, unless the cache has started afresh since.
  const PreparedStep* latest(Int instruction) const;
  RoutineMemory& memory() { return memory_; }

 private:
  /// By the values of a step's tags.
  using Routines = std::map<Ints, PreparedStep>;

  const Routines::value_type* add(Int ranged) noexcept;
  void clear();

  const LoadedEntry* loaded_;
  PrepareOptions options_;
  RoutineMemory memory_;
  /// For each ranged step. What they hold lies in the memory.
  std::vector<Routines> routines_;
  Int count_ = 0;
  /// For each instruction.
  std::vector<const Routines::value_type*> latest_;
  Ints key_;
  std::array<char, 512> refusal_{};
  Cause cause_ = Cause::kBadData;
};

}  // namespace tfc
