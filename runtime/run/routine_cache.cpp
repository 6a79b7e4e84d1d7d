#include "runtime/run/routine_cache.hpp"

#include "support/failure.hpp"

namespace tfc {
namespace {

/// More than preparing any one routine takes.
constexpr Int kReservedBytes = Int{1} << 20;
/// What a routine is taken to keep on the ordinary heap, in a program whose `new` goes there.
constexpr Int kLeastBytesPerRoutine = 4096;

}  // namespace

RoutineCache::RoutineCache(const LoadedEntry& loaded, PrepareOptions options, Int bytes,
                           bool is_real_time)
    : loaded_(&loaded),
      options_(std::move(options)),
      memory_(bytes + kReservedBytes, is_real_time),
      routines_(loaded.ranged_steps.size()),
      latest_(loaded.instructions.size()) {
  for (const Instruction& instruction : loaded.instructions) key_.reserve(instruction.tags.size());
}

RoutineCache::~RoutineCache() {
  const RoutineMemory::Use use(memory_);
  for (Routines& routines : routines_) routines.clear();
}

const PreparedStep* RoutineCache::latest(Int instruction) const {
  return latest_[instruction] != nullptr ? &latest_[instruction]->second : nullptr;
}

const PreparedStep* RoutineCache::routine_for(Int instruction, SizeValues& sizes) noexcept {
  const Instruction& asking = loaded_->instructions[instruction];
  key_.clear();
  for (const Int tag : asking.tags) key_.push_back(sizes(tag));
  if (latest_[instruction] == nullptr || latest_[instruction]->first != key_) {
    const Routines& routines = routines_[asking.ranged_step];
    const auto found = routines.find(key_);
    latest_[instruction] = found != routines.end() ? &*found : add(asking.ranged_step);
  }
  return latest(instruction);
}

const RoutineCache::Routines::value_type* RoutineCache::add(Int ranged) noexcept {
  const RoutineMemory::Use use(memory_);
  const auto refuse = [&](Cause cause, std::string_view reason) {
    cause_ = cause;
    refusal_[reason.copy(refusal_.data(), refusal_.size() - 1)] = '\0';
  };
  try {
    if (memory_.unused_bytes() < kReservedBytes ||
        count_ * kLeastBytesPerRoutine > std::ssize(memory_.bytes()))
      clear();
    ++count_;
    return &*routines_[ranged]
                 .emplace(key_, loaded_->ranged_steps[ranged].prepare(key_, options_))
                 .first;
  } catch (const Failure& failure) {
    refuse(failure.cause() == Cause::kInvalid ? Cause::kBadData : failure.cause(), failure.what());
  } catch (const std::exception& error) {
    refuse(Cause::kOverLimit, error.what());
  }
  return nullptr;
}

void RoutineCache::clear() {
  std::ranges::fill(latest_, nullptr);
  for (Routines& routines : routines_) routines.clear();
  count_ = 0;
  memory_.clear();
}

}  // namespace tfc
