// The loop of a run: it goes through an entry's instructions, and undoes a run that fails.
#pragma once

#include "kernels/threads/team.hpp"
#include "runtime/run/bindings.hpp"
#include "runtime/run/interruption.hpp"
#include "runtime/run/routine_cache.hpp"
#include "runtime/run/state.hpp"

namespace tfc {

class InstructionLoop {
 public:
  /// What the executor lends to the loop, for as long as the loop lives.
  struct Resources {
    std::span<std::byte> working_memory;
    Bytes weights;
    const Bindings* bindings = nullptr;
    const State* state = nullptr;
    SizeValues* sizes = nullptr;
    /// Null if no step is ranged.
    RoutineCache* cache = nullptr;
    Team* team = nullptr;
  };

  InstructionLoop(const LoadedEntry& loaded, const Resources& resources, Int max_iterations);

  /// Works out every tensor's address. It must follow any change of the bindings or the state.
  void resolve_addresses();
  /// Runs on this thread and stack. If `seconds` is not empty, each instruction's time is added to
  /// it.
  std::optional<Interruption> run(std::span<double> seconds) noexcept;
  /// Any thread may call it.
  void set_cancelled(bool is_cancelled) {
    is_cancelled_.store(is_cancelled, std::memory_order_relaxed);
  }
  /// Whether the last run reached its end, and so measured all its sizes.
  bool has_finished() const { return has_finished_; }

 private:
  /// From the place to the end of its space.
  std::span<std::byte> memory_at(const Place& place) const;
  /// Does an instruction. A jump moves `index` to just before its target.
  std::optional<Interruption> perform(Int& index, std::span<double> seconds);
  std::optional<Interruption> execute(Int index, const Routine& routine, std::span<double> seconds);
  std::optional<Interruption> measure(Int index);
  std::optional<Interruption> check_room(Int index, const Ints& span_bytes);
  Int count_of(const Port& output) const;
  std::optional<Interruption> check_output_shapes();
  std::optional<Interruption> admit_inputs();
  void deliver_outputs();
  std::byte* larger_scratch_for(const Routine& routine);
  std::byte* log_of(Int row_update) const;
  void undo_row_updates();
  /// Whether the model's loop that ends at instruction `index` runs again.
  bool repeats(Int index);
  /// What a kernel's fault stands for.
  Cause cause_of_fault() const {
    return fault_.is_over_limit() ? Cause::kOverLimit : Cause::kBadData;
  }
  /// These two take their message from the fault.
  Interruption interruption_at(Int index, Cause cause);
  Interruption interruption_at(PortKind kind, const Port& port, Cause cause);

  const LoadedEntry* loaded_;
  Resources resources_;
  Int max_iterations_;
  /// For a size whose routine needs more scratch than was planned.
  Buffer more_scratch_;

  // These have an element for each instruction.
  std::vector<std::vector<std::byte*>> addresses_;
  /// The bytes from each address to the end of its space, where a run must check them.
  std::vector<Ints> rooms_;
  std::vector<std::shared_ptr<void>> locals_;
  Ints iterations_;

  /// The instructions that are row updates.
  Ints row_updates_;
  std::atomic<bool> is_cancelled_ = false;
  bool has_finished_ = false;
  StringMemory strings_;
  Fault fault_;
  MessageBuffer message_;
};

}  // namespace tfc
