// The routines that one context has prepared for the sizes that it has met.
#pragma once

#include <list>
#include <map>

#include "kernels/contract/routine_memory.hpp"
#include "runtime/load/loaded_entry.hpp"
#include "runtime/run/size_values.hpp"
#include "support/failure.hpp"

namespace tfc {

/// A full cache drops one routine at a time, from one of two lists, each in the order of last use.
///
/// One list would not do. A decoder walks through its lengths again and again, so the routine that
/// was used longest ago is the one that it needs next, and it would never hit. So new routines pass
/// through a list of *recent* ones, which has up to a quarter of all. The others are *settled*, and
/// stay until they have been unused for long.
class RoutineCache {
 public:
  /// `bytes` of 0 is the default of `cache_bytes` in <tfc/runtime.h>.
  RoutineCache(const LoadedEntry& loaded, PrepareOptions options, Int bytes, bool is_real_time);
  ~RoutineCache() = default;
  RoutineCache(const RoutineCache&) = delete;
  RoutineCache& operator=(const RoutineCache&) = delete;

  /// The routine of a ranged instruction at the present sizes, which lasts until the next call.
  /// Null if the sizes do not suit the step, with the reason in `refusal`.
  const PreparedStep* routine_for(Int instruction, SizeValues& sizes) noexcept;
  std::string_view refusal() const { return refusal_.data(); }
  Cause cause_of_refusal() const { return cause_; }

  /// What the instruction was last given, unless that has been dropped since.
  const PreparedStep* latest(Int instruction) const;
  const RoutineMemory& memory() const { return memory_; }
  /// How many routines it has prepared so far, and how many of those it still has.
  Int misses() const { return misses_; }
  Int count() const { return std::ssize(index_); }

 private:
  struct Cached {
    /// The index of the ranged step, and then the values of its tags.
    std::pmr::vector<Int> key;
    PreparedStep prepared;
    /// The value of `misses_` at its last use.
    Int last_use = 0;
    bool is_settled = false;
  };
  /// The least recently used is first.
  using List = std::pmr::list<Cached>;

  struct KeyOrder {
    bool operator()(std::span<const Int> a, std::span<const Int> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };
  using Index = std::pmr::map<std::span<const Int>, List::iterator, KeyOrder>;

  /// Prepares the routine of `key_`.
  std::optional<List::iterator> add() noexcept;
  /// False if the cache is empty.
  bool drop_one();

  const LoadedEntry* loaded_;
  PrepareOptions options_;
  /// The cache is full when the memory's used bytes are above this.
  Int most_used_bytes_;
  /// The distinct routines that a run needs, if it has no loop.
  Int routines_per_run_;
  RoutineMemory memory_;
  List recent_{&memory_};
  List settled_{&memory_};
  Index index_{&memory_};
  /// For each instruction.
  std::vector<std::optional<List::iterator>> latest_;
  Int misses_ = 0;
  /// Reserved for the key that is being looked up.
  Ints key_;
  std::array<char, 512> refusal_{};
  Cause cause_ = Cause::kBadData;
};

}  // namespace tfc
