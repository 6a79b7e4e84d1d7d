#include "kernels/contract/lone_routine.hpp"

#include "kernels/contract/string_memory.hpp"
#include "support/failure.hpp"

namespace tfc {

LoneRoutine::LoneRoutine(Routine routine, std::byte* scratch, ThreadPool pool)
    : routine_(std::move(routine)),
      own_scratch_(scratch != nullptr ? 0 : routine_.scratch_bytes),
      scratch_(scratch != nullptr ? scratch : own_scratch_.data()),
      local_(local_for(routine_)),
      team_(std::make_unique<Team>(routine_.threads, pool)) {}

void LoneRoutine::run(std::span<std::byte* const> tensors, StringMemory* strings) const {
  Fault fault;
  StringMemory none;
  routine_.run(
      {tensors, scratch_, local_.get(), team_.get(), &fault, strings != nullptr ? strings : &none});
  if (!fault.has_occurred()) return;
  std::array<char, 1024> room{};
  fail(Cause::kBadData, "{}", fault.describe(room));
}

std::shared_ptr<void> local_for(const Routine& routine) {
  if (!routine.make_local) return nullptr;
  std::shared_ptr<void> local = routine.make_local();
  if (!local) throw std::bad_alloc();
  return local;
}

}  // namespace tfc
