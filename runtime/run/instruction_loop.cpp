#include "runtime/run/instruction_loop.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ranges>

#include "kernels/contract/lone_routine.hpp"
#include "support/platform/control_word.hpp"
#include "support/platform/cpu.hpp"

namespace tfc {

InstructionLoop::InstructionLoop(const LoadedEntry& loaded, const Resources& resources,
                                 Int max_iterations)
    : loaded_(&loaded),
      resources_(resources),
      max_iterations_(max_iterations),
      iterations_(loaded.instructions.size()) {
  for (const auto& [index, instruction] : std::views::enumerate(loaded.instructions)) {
    addresses_.emplace_back(instruction.places.size());
    const bool checks_room = instruction.is_ranged() || !instruction.span_bytes.empty();
    rooms_.emplace_back(checks_room ? instruction.places.size() : 0);
    locals_.push_back(local_for(instruction.routine));
    if (!instruction.row_log) continue;
    row_updates_.push_back(index);
    // The pointer owns nothing.
    locals_.back() = {std::shared_ptr<void>(), log_of(index)};
  }
}

std::span<std::byte> InstructionLoop::memory_at(const Place& place) const {
  std::span<std::byte> space;
  switch (place.space) {
    case Space::Arena: space = resources_.working_memory.first(loaded_->entry->arena_bytes); break;
    case Space::State: space = resources_.state->variable(place.port); break;
    case Space::Input: space = resources_.bindings->memory(PortKind::kInput, place.port); break;
    case Space::Output: space = resources_.bindings->memory(PortKind::kOutput, place.port); break;
    default: return {const_cast<std::byte*>(place.weight), 0};
  }
  return space.subspan(std::min(place.offset, std::ssize(space)));
}

void InstructionLoop::resolve_addresses() {
  for (const auto& [instruction, addresses, rooms] :
       std::views::zip(loaded_->instructions, addresses_, rooms_)) {
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const std::span<std::byte> memory = memory_at(instruction.places[i]);
      addresses[i] = memory.data();
      if (!rooms.empty()) rooms[i] = std::ssize(memory);
    }
  }
}

std::byte* InstructionLoop::larger_scratch_for(const Routine& routine) {
  try {
    if (routine.scratch_bytes > more_scratch_.size()) more_scratch_ = Buffer(routine.scratch_bytes);
  } catch (const std::bad_alloc&) {
    fault_.report("there is no memory for its {} bytes of scratch", routine.scratch_bytes);
  }
  return more_scratch_.data();
}

std::optional<Interruption> InstructionLoop::execute(Int index, const Routine& routine,
                                                     std::span<double> seconds) {
  if (!routine.run) return std::nullopt;
  const Call call{.tensors = addresses_[index],
                  .scratch = routine.scratch_bytes <= loaded_->scratch_bytes
                                 ? resources_.working_memory.data() + loaded_->scratch_offset()
                                 : larger_scratch_for(routine),
                  .local = locals_[index].get(),
                  .team = resources_.team,
                  .fault = &fault_,
                  .strings = &strings_};
  if (fault_.has_occurred()) return interruption_at(index, Cause::kOverLimit);
  resources_.team->expect(loaded_->instructions[index].upcoming);
  if (seconds.empty()) {
    routine.run(call);
  } else {
    const auto start = std::chrono::steady_clock::now();
    routine.run(call);
    seconds[index] +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  if (fault_.has_occurred()) return interruption_at(index, cause_of_fault());
  return std::nullopt;
}

std::optional<Interruption> InstructionLoop::measure(Int index) {
  const Int tag = loaded_->instructions[index].step->ops[0]->op.AsMeasure()->size;
  const StoredSize& size = size_behind(*loaded_->entry, tag);
  Int value = 0;
  std::memcpy(&value, addresses_[index][0], sizeof value);
  if (value > size.most) {
    fault_.report("a size of {} is over its bound of {}; compile with a higher --bound", value,
                  size.most);
    return interruption_at(index, Cause::kOverLimit);
  }
  if (value < size.least) {
    fault_.report("a size is {}, but must be at least {}", value, size.least);
    return interruption_at(index, Cause::kBadData);
  }
  resources_.sizes->set(tag, value);
  return std::nullopt;
}

std::optional<Interruption> InstructionLoop::check_room(Int index, const Ints& span_bytes) {
  for (const auto& [needed, room, place] :
       std::views::zip(span_bytes, rooms_[index], loaded_->instructions[index].places)) {
    if (needed <= room) continue;
    if (place.space != Space::Output) {
      fault_.report("the plan is malformed (a tensor lies outside its memory); compile it again");
      return interruption_at(index, Cause::kCorrupt);
    }
    const Port& port = *loaded_->entry->outputs[place.port];
    const Int bound = std::ssize(resources_.bindings->memory(PortKind::kOutput, place.port));
    fault_.report("it has at least {} elements in this run, but {} are bound; bind more",
                  (place.offset + needed) / size_of(port.dtype), bound / size_of(port.dtype));
    return interruption_at(PortKind::kOutput, port, Cause::kInvalid);
  }
  return std::nullopt;
}

Int InstructionLoop::count_of(const Port& output) const {
  Int count = 1;
  for (const Int extent : output.shape) {
    count *= is_tag(extent) ? std::clamp<Int>((*resources_.sizes)(extent), 0,
                                              size_behind(*loaded_->entry, extent).most)
                            : extent;
  }
  return count;
}

/// The caller will read as many elements as an output's shape says, so that many must be bound.
std::optional<Interruption> InstructionLoop::check_output_shapes() {
  for (const auto& [index, port] : std::views::enumerate(loaded_->entry->outputs)) {
    const Int bytes = count_of(*port) * size_of(port->dtype);
    if (bytes <= std::ssize(resources_.bindings->memory(PortKind::kOutput, index))) continue;
    fault_.report("the plan is malformed (no step writes all of it); compile it again");
    return interruption_at(PortKind::kOutput, *port, Cause::kCorrupt);
  }
  return std::nullopt;
}

std::optional<Interruption> InstructionLoop::admit_inputs() {
  strings_ = {resources_.weights, resources_.working_memory.subspan(loaded_->heap_offset(),
                                                                    loaded_->entry->heap_bytes)};
  for (const auto& [index, port] : std::views::enumerate(loaded_->entry->inputs)) {
    if (port->dtype != DType::String) continue;
    const std::span<const PortString> given = resources_.bindings->strings(PortKind::kInput, index);
    std::byte* const references = resources_.bindings->memory(PortKind::kInput, index).data();
    admit_strings(given, port->string_bytes,
                  {reinterpret_cast<StringRef*>(references), given.size()}, strings_, fault_);
    if (fault_.has_occurred()) return interruption_at(PortKind::kInput, *port, cause_of_fault());
  }
  return std::nullopt;
}

void InstructionLoop::deliver_outputs() {
  for (const auto& [index, port] : std::views::enumerate(loaded_->entry->outputs)) {
    if (port->dtype != DType::String) continue;
    const std::byte* const references =
        resources_.bindings->memory(PortKind::kOutput, index).data();
    deliver_strings(std::span(reinterpret_cast<const StringRef*>(references), count_of(*port)),
                    strings_, resources_.bindings->strings(PortKind::kOutput, index));
  }
}

std::byte* InstructionLoop::log_of(Int row_update) const {
  return resources_.working_memory.data() + loaded_->instructions[row_update].log_offset;
}

void InstructionLoop::undo_row_updates() {
  for (const Int index : std::views::reverse(row_updates_))
    loaded_->instructions[index].row_log->undo(addresses_[index], log_of(index));
}

bool InstructionLoop::repeats(Int index) {
  const bool goes_on = *addresses_[index][0] != std::byte{0};
  if (++iterations_[index] + (goes_on ? 1 : 0) > max_iterations_) {
    fault_.report("the loop has reached the limit of {} iterations; raise it if the data are right",
                  max_iterations_);
  }
  return goes_on;
}

Interruption InstructionLoop::interruption_at(Int index, Cause cause) {
  return {cause, message_.write("node", loaded_->instructions[index].step->nodes, fault_)};
}

Interruption InstructionLoop::interruption_at(PortKind kind, const Port& port, Cause cause) {
  return {cause, message_.write(name_of(kind), {&port.name, 1}, fault_)};
}

std::optional<Interruption> InstructionLoop::perform(Int& index, std::span<double> seconds) {
  const Instruction& instruction = loaded_->instructions[index];
  if (instruction.is_ranged()) {
    const PreparedStep* prepared = resources_.cache->routine_for(index, *resources_.sizes);
    if (prepared == nullptr) {
      fault_.report_text(resources_.cache->refusal());
      return interruption_at(index, resources_.cache->cause_of_refusal());
    }
    if (const auto stop = check_room(index, prepared->span_bytes)) return stop;
    return execute(index, prepared->routine, seconds);
  }
  if (!instruction.span_bytes.empty()) {
    if (const auto stop = check_room(index, instruction.span_bytes)) return stop;
  }
  switch (instruction.kind) {
    case Instruction::Kind::kRun: return execute(index, instruction.routine, seconds);
    case Instruction::Kind::kMeasure: return measure(index);
    case Instruction::Kind::kSkipIfFalse:
      if (*addresses_[index][0] == std::byte{0}) index += instruction.distance;
      break;
    case Instruction::Kind::kRepeatIfTrue: {
      const bool goes_on = repeats(index);
      if (fault_.has_occurred()) return interruption_at(index, Cause::kOverLimit);
      if (goes_on) index -= instruction.distance;
    }
  }
  return std::nullopt;
}

std::optional<Interruption> InstructionLoop::run(std::span<double> seconds) noexcept {
  const ControlWordScope scope(kKernelControlWord);
  // Another thread may have loaded the plan, or made the last run.
  discard_fetched_instructions();
  const Team::Busy busy(*resources_.team);
  fault_.clear();
  std::ranges::fill(iterations_, 0);
  for (const Int index : row_updates_) RowLog::clear(log_of(index));
  has_finished_ = false;
  if (const auto stop = admit_inputs()) return stop;
  for (Int index = 0; index < std::ssize(loaded_->instructions); ++index) {
    // A run that has begun to copy whole variables cannot be undone, and must finish.
    const bool is_cancelled =
        is_cancelled_.load(std::memory_order_relaxed) && index <= loaded_->first_state_write;
    const std::optional<Interruption> stop =
        is_cancelled ? Interruption{.cause = Cause::kCancelled, .message = "the run was cancelled"}
                     : perform(index, seconds);
    if (!stop) continue;
    undo_row_updates();
    return stop;
  }
  has_finished_ = true;
  if (const auto stop = loaded_->entry->sizes.empty() ? std::nullopt : check_output_shapes())
    return stop;
  deliver_outputs();
  return std::nullopt;
}

}  // namespace tfc
