#include "runtime/run/routine_cache.hpp"

#include <algorithm>
#include <set>

namespace tfc {
namespace {

/// For what preparing a routine needs only for a moment.
constexpr Int kReservedBytes = Int{1} << 20;
/// A settled routine is stale once this many caches' worth of routines were prepared since its use.
constexpr Int kTurnoversUntilStale = 16;

/// The default has room for a few dozen sizes. An entry with state may be a decoder, which walks
/// through all its lengths, so there it has room for over a thousand.
Int cache_bytes_for(const LoadedEntry& loaded, Int given) {
  constexpr Int kMostBytes = Int{64} << 20;
  if (given > 0) return std::min(given, kMaxElements);
  const bool has_state =
      std::ranges::contains(loaded.entry->tensors, Space::State, &StoredTensor::space);
  const Int bytes_per_step = has_state ? Int{4} << 20 : Int{512} << 10;
  return std::min(std::ssize(loaded.ranged_steps) * bytes_per_step, kMostBytes);
}

Int routines_per_run(const LoadedEntry& loaded) {
  std::set<std::pair<Int, Ints>> distinct;
  for (const Instruction& instruction : loaded.instructions) {
    if (instruction.is_ranged()) distinct.emplace(instruction.ranged_step, instruction.tags);
  }
  return std::ssize(distinct);
}

}  // namespace

RoutineCache::RoutineCache(const LoadedEntry& loaded, PrepareOptions options, Int bytes,
                           bool is_real_time)
    : loaded_(&loaded),
      options_(std::move(options)),
      // The rest is for the memory's bookkeeping and for the holes between blocks.
      most_used_bytes_(cache_bytes_for(loaded, bytes) * 7 / 8),
      routines_per_run_(routines_per_run(loaded)),
      memory_(cache_bytes_for(loaded, bytes) + kReservedBytes, is_real_time,
              [this] { return drop_one(); }),
      latest_(loaded.instructions.size()) {
  for (const Instruction& instruction : loaded.instructions)
    key_.reserve(1 + instruction.tags.size());
  // In a process with many thread-specific keys, glibc allocates for a thread's first scope.
  const MemoryScope first_scope(memory_);
}

const PreparedStep* RoutineCache::latest(Int instruction) const {
  return latest_[instruction] ? &(*latest_[instruction])->prepared : nullptr;
}

const PreparedStep* RoutineCache::routine_for(Int instruction, SizeValues& sizes) noexcept {
  const Instruction& asking = loaded_->instructions[instruction];
  key_.assign(1, asking.ranged_step);
  for (const Int tag : asking.tags) key_.push_back(sizes(tag));
  std::optional<List::iterator>& cached = latest_[instruction];
  if (!cached || !std::ranges::equal((*cached)->key, key_)) {
    const auto found = index_.find(key_);
    cached = found != index_.end() ? found->second : add();
    if (!cached) return nullptr;
  }
  (*cached)->last_use = misses_;
  List& list = (*cached)->is_settled ? settled_ : recent_;
  list.splice(list.end(), list, *cached);
  return latest(instruction);
}

std::optional<RoutineCache::List::iterator> RoutineCache::add() noexcept {
  const auto refuse = [&](Cause cause, std::string_view reason) {
    cause_ = cause;
    refusal_[reason.copy(refusal_.data(), refusal_.size() - 1)] = '\0';
  };
  try {
    while (memory_.used_bytes() > most_used_bytes_ && drop_one()) {
    }
    // Any allocation may drop a routine, so the new nodes are made apart from the cache's own.
    List made(&memory_);
    made.emplace_back(
        std::pmr::vector<Int>(key_.begin(), key_.end(), &memory_),
        loaded_->ranged_steps[key_[0]].prepare(std::span(key_).subspan(1), options_, memory_));
    Index place(&memory_);
    place.emplace(made.front().key, made.begin());
    index_.merge(place);
    recent_.splice(recent_.end(), made);
    ++misses_;
    return std::prev(recent_.end());
  } catch (const Failure& failure) {
    refuse(failure.cause() == Cause::kInvalid ? Cause::kBadData : failure.cause(), failure.what());
  } catch (const std::exception& error) {
    refuse(Cause::kOverLimit, error.what());
  }
  return std::nullopt;
}

bool RoutineCache::drop_one() {
  if (index_.empty()) return false;
  // The recent ones always include a whole run's, so that a size which is repeated hits.
  const Int least_recent = std::max(count() / 8, routines_per_run_);
  while (std::ssize(recent_) > 2 * least_recent) {
    recent_.front().is_settled = true;
    settled_.splice(settled_.end(), recent_, recent_.begin());
  }
  const bool drops_settled =
      !settled_.empty() && (std::ssize(recent_) <= least_recent ||
                            misses_ - settled_.front().last_use > kTurnoversUntilStale * count());
  List& list = drops_settled ? settled_ : recent_;
  std::ranges::replace(latest_, std::optional(list.begin()), std::optional<List::iterator>());
  index_.erase(list.front().key);
  list.pop_front();
  return true;
}

}  // namespace tfc
