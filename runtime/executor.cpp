#include "runtime/executor.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernels/lone_routine.hpp"
#include "kernels/threads/control_word.hpp"
#include "support/pages.hpp"

namespace tfc {
namespace {

constexpr Int kRealTimeStackBytes = Int{256} << 10;
/// oneDNN does not say what it needs. Memory that is never touched costs nothing.
constexpr Int kOnednnStackBytes = Int{2} << 20;
constexpr std::size_t kMessageBytes = 2000;

const LoadedEntry& entry_for(const LoadedPlan& plan, const ExecutorOptions& options) {
  const LoadedEntry& loaded = plan.entry(options.entry);
  if (options.is_real_time && loaded.onednn_threads > 0) {
    fail(Cause::kNotRealTime,
         "the plan has steps of oneDNN's, which allocate as they run; compile it with --onednn "
         "never, or load it with TFC_LOAD_WITHOUT_ONEDNN");
  }
  return loaded;
}

}  // namespace

Executor::Executor(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options)
    : plan_(std::move(plan)),
      loaded_(&entry_for(*plan_, options)),
      state_(options.state ? options.state : std::make_shared<State>(plan_)),
      max_iterations_(options.max_iterations),
      is_real_time_(options.is_real_time),
      own_memory_(options.memory.data() != nullptr ? 0 : loaded_->working_bytes()),
      memory_(options.memory.data() != nullptr ? options.memory : own_memory_.bytes()),
      bindings_(*loaded_->entry),
      iterations_(loaded_->instructions.size()),
      has_updated_(loaded_->instructions.size()),
      team_(loaded_->threads,
            options.pool.run != nullptr ? options.pool : plan_->openmp_pool(*loaded_)),
      message_(kMessageBytes) {
  require(state_->plan() == plan_, "contexts that share state must have the same plan");
  require(is_aligned(memory_.data()) && std::ssize(memory_) >= loaded_->working_bytes(),
          "the arena must have at least {} bytes and be aligned to {}", loaded_->working_bytes(),
          kAlignment);
  for (const Instruction& instruction : loaded_->instructions) {
    addresses_.emplace_back(instruction.places.size());
    locals_.push_back(local_for(instruction.routine));
  }
  if (loaded_->onednn_threads > 1) {
    // A thread of our own is in none of the application's parallel regions, and the OpenMP team
    // that it starts, with its flushing of denormals, is never the application's.
    openmp_master_ = std::make_unique<Worker>();
  } else if (loaded_->onednn_threads == 1) {
    stack_.emplace(kOnednnStackBytes);
  }
  if (is_real_time_) prepare_for_real_time();
}

void Executor::prepare_for_real_time() {
  touch_for_writing(stack_.emplace(kRealTimeStackBytes).memory());
  touch_for_writing(memory_);
  for (Int index = 0; index < std::ssize(ports(PortKind::kOutput)); ++index)
    touch_for_writing(bindings_.memory(PortKind::kOutput, index));
  touch_for_reading(plan_->contents().weights);
  // Our own code, libc's and libm's.
  touch_object_of(reinterpret_cast<const void*>(&entry_for));
  touch_object_of(reinterpret_cast<const void*>(&getpid));
  touch_object_of(reinterpret_cast<const void*>(&erfcf));
  // A team's owner reads the clock while it waits.
  static_cast<void>(std::chrono::steady_clock::now());
}

const Ports& Executor::ports(PortKind kind) const {
  if (kind == PortKind::kState) return plan_->contents().plan.state;
  return kind == PortKind::kInput ? loaded_->entry->inputs : loaded_->entry->outputs;
}

Int Executor::find_port(PortKind kind, std::string_view name) const {
  const auto& all = ports(kind);
  const auto found = std::ranges::find(all, canonical_port_name(name), [](const auto& port) {
    return std::string_view(port->name);
  });
  if (found != all.end()) return found - all.begin();
  std::vector<std::string_view> names;
  for (const auto& port : all) names.push_back(port->name);
  fail("the plan has no {} '{}'; it has: {}", name_of(kind), name, join(names));
}

std::span<std::byte> Executor::variable(Int index, const void* data, DType dtype, Int count) const {
  check_port_memory(ports(PortKind::kState), PortKind::kState, index, data, dtype, count);
  return state_->variable(index);
}

void Executor::bind(PortKind kind, Int index, const void* data, DType dtype, Int count) {
  const std::span<std::byte> memory = bindings_.bind(kind, index, data, dtype, count);
  bindings_changed_ = true;
  if (!is_real_time_) return;
  return kind == PortKind::kInput ? touch_for_reading(memory) : touch_for_writing(memory);
}

std::byte* Executor::address_of(const Place& place) {
  switch (place.space) {
    case Space::Arena: return memory_.data() + place.offset;
    case Space::State: return state_->variable(place.port).data() + place.offset;
    case Space::Input: return bindings_.memory(PortKind::kInput, place.port).data() + place.offset;
    case Space::Output:
      return bindings_.memory(PortKind::kOutput, place.port).data() + place.offset;
    default: return const_cast<std::byte*>(place.weight);
  }
}

void Executor::resolve_addresses() {
  bindings_.check(memory_);
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    std::ranges::transform(loaded_->instructions[i].places, addresses_[i].begin(),
                           [&](const Place& place) { return address_of(place); });
  }
  bindings_changed_ = false;
}

void Executor::execute(Int index, std::span<double> seconds) {
  const Instruction& instruction = loaded_->instructions[index];
  const Call call{.tensors = addresses_[index],
                  .scratch = memory_.data() + loaded_->scratch_offset(),
                  .local = locals_[index].get(),
                  .team = &team_,
                  .fault = &fault_};
  const auto run_step = [&] {
    if (!instruction.row_update) return instruction.routine.run(call);
    has_updated_[index] = true;
    instruction.row_update->run(call, memory_.data() + instruction.log_offset);
  };
  if (seconds.empty()) return run_step();
  const auto start = std::chrono::steady_clock::now();
  run_step();
  seconds[index] += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Executor::undo_row_updates() {
  for (Int index = std::ssize(has_updated_) - 1; index >= 0; --index) {
    const Instruction& instruction = loaded_->instructions[index];
    if (instruction.row_update && has_updated_[index])
      instruction.row_update->undo(addresses_[index], memory_.data() + instruction.log_offset);
  }
}

bool Executor::repeats(Int index) {
  const bool goes_on = *addresses_[index][0] != std::byte{0};
  if (++iterations_[index] + (goes_on ? 1 : 0) > max_iterations_) {
    fault_.report("the loop has reached the limit of {} iterations; raise it if the data are right",
                  max_iterations_);
  }
  return goes_on;
}

Interruption Executor::interruption_at(const StoredStep& step, Cause cause) {
  std::size_t length = 0;
  // Names take at most half of the room.
  const auto append = [&](std::string_view part) {
    length += part.copy(&message_[length], kMessageBytes / 2 - length);
  };
  append("node '");
  for (const std::string& node : step.nodes) {
    if (&node != step.nodes.data()) append("', '");
    append(node);
  }
  length += std::string_view("': ").copy(&message_[length], kMessageBytes);
  length += fault_.describe(std::span(message_).subspan(length)).size();
  return {.cause = cause, .message = {message_.data(), length}};
}

std::optional<Interruption> Executor::walk(std::span<double> seconds) noexcept {
  using enum Instruction::Kind;
  const ControlWordScope scope(kKernelControlWord);
  const Team::Busy busy(team_);
  const std::vector<Instruction>& instructions = loaded_->instructions;
  fault_.clear();
  std::ranges::fill(iterations_, 0);
  has_updated_.assign(has_updated_.size(), false);
  for (Int index = 0; index < std::ssize(instructions); ++index) {
    // Once it has begun to copy whole variables, a run must finish.
    if (is_cancelled_.load(std::memory_order_relaxed) && index <= loaded_->first_state_write) {
      undo_row_updates();
      return Interruption{.cause = Cause::kCancelled, .message = "the run was cancelled"};
    }
    const Instruction& instruction = instructions[index];
    if (instruction.kind == kRun) {
      execute(index, seconds);
    } else if (instruction.kind == kSkipIfFalse) {
      if (*addresses_[index][0] == std::byte{0}) index += instruction.distance;
    } else if (repeats(index)) {
      index -= instruction.distance;
    }
    if (fault_.has_occurred()) {
      undo_row_updates();
      return interruption_at(*instruction.step,
                             instruction.kind == kRun ? Cause::kBadData : Cause::kOverLimit);
    }
  }
  return std::nullopt;
}

std::optional<Interruption> Executor::try_run(std::span<double> seconds) {
  is_cancelled_.store(false, std::memory_order_relaxed);
  if (bindings_changed_) resolve_addresses();
  if (!stack_ && !openmp_master_) return walk(seconds);

  std::optional<Interruption> outcome;
  auto whole_run = [&] { outcome = walk(seconds); };
  const Task task{.function = [](void* closure,
                                 std::size_t) { (*static_cast<decltype(whole_run)*>(closure))(); },
                  .argument = &whole_run};
  if (stack_) {
    stack_->run(task);
    return outcome;
  }
  require(!openmp_master_->is_orphaned(),
          "oneDNN's threads did not survive the fork; make a new context in this process");
  openmp_master_->offer(task);
  openmp_master_->wait_until_done();
  return outcome;
}

void Executor::run(std::span<double> seconds) {
  if (const auto interruption = try_run(seconds))
    fail(interruption->cause, "{}", interruption->message);
}

void Executor::poison() { std::ranges::fill(memory_, std::byte{0xFF}); }

}  // namespace tfc
