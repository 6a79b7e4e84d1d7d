#include "runtime/run/executor.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ranges>

#include "kernels/contract/lone_routine.hpp"
#include "support/platform/control_word.hpp"
#include "support/platform/pages.hpp"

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

/// Room for the routines of a few dozen sizes.
Int default_cache_bytes(const LoadedEntry& loaded) {
  constexpr Int kBytesPerStep = Int{512} << 10;
  constexpr Int kMostBytes = Int{64} << 20;
  return std::min(std::ssize(loaded.ranged_steps) * kBytesPerStep, kMostBytes);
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
      sizes_(*loaded_->entry),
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
    const bool checks_room = instruction.is_ranged() || !instruction.span_bytes.empty();
    rooms_.emplace_back(checks_room ? instruction.places.size() : 0);
    locals_.push_back(local_for(instruction.routine));
  }
  if (!loaded_->ranged_steps.empty()) {
    const Int bytes = options.cache_bytes > 0 ? options.cache_bytes : default_cache_bytes(*loaded_);
    cache_.emplace(*loaded_, plan_->prepare_options(*loaded_), std::min(bytes, kMaxElements),
                   is_real_time_);
  }
  if (loaded_->onednn_threads > 1) {
    // A thread of our own is in none of the application's parallel regions, and the OpenMP team
    // that it starts, with its flushing of denormals, is never the application's.
    openmp_master_ = std::make_unique<Worker>();
  } else if (loaded_->onednn_threads == 1) {
    stack_.emplace(kOnednnStackBytes);
  } else if (cache_ && !is_real_time_) {
    // Generating code takes more than a caller's stack need have.
    stack_.emplace(kRealTimeStackBytes);
  }
  if (is_real_time_) prepare_for_real_time();
}

void Executor::prepare_for_real_time() {
  if (cache_) {
    if (!cache_->memory().holds_objects()) {
      fail(Cause::kNotRealTime,
           "the plan has sizes that vary, and only the shared library meets a new one without "
           "allocating; link libruntime.so, or compile for fixed sizes");
    }
    touch_for_writing(cache_->memory().bytes());
  }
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
  // A signature's key may itself end in ":0".
  for (const std::string_view wanted : {name, canonical_port_name(name)}) {
    const auto found = std::ranges::find(
        all, wanted, [](const auto& port) { return std::string_view(port->name); });
    if (found != all.end()) return found - all.begin();
  }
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

void Executor::set_input_shape(Int index, std::span<const Int> shape) {
  sizes_.set_input_shape(index, shape);
  shapes_changed_ = true;
  has_measured_ = false;
}

void Executor::get_output_shape(Int index, std::span<Int> shape) {
  const Ports& outputs = ports(PortKind::kOutput);
  require(index >= 0 && index < std::ssize(outputs), "the plan has no output number {}", index);
  const Port& port = *outputs[index];
  require(shape.size() == port.shape.size(), "output '{}' has rank {}, not {}", port.name,
          port.shape.size(), shape.size());
  if (shapes_changed_) sizes_.settle();
  std::ranges::transform(port.shape, shape.begin(), [&](Int extent) {
    if (!is_tag(extent)) return extent;
    const Int most = size_behind(*loaded_->entry, extent).most;
    const bool is_known = has_measured_ || !sizes_.depends_on_data(extent);
    // A size that the run will refuse may have any value.
    return is_known ? std::clamp<Int>(sizes_(extent), 0, most) : most;
  });
}

void Executor::prepare() {
  if (shapes_changed_) sizes_.settle();
  const ControlWordScope scope(kKernelControlWord);
  for (const auto& [index, instruction] : std::views::enumerate(loaded_->instructions)) {
    const auto depends_on_data = [&](Int tag) { return sizes_.depends_on_data(tag); };
    // A step that these sizes do not suit may lie in a branch that they do not take.
    if (instruction.is_ranged() && std::ranges::none_of(instruction.tags, depends_on_data))
      cache_->routine_for(index, sizes_);
  }
}

const Kernel& Executor::kernel_of(Int instruction) const {
  const PreparedStep* prepared = cache_ ? cache_->latest(instruction) : nullptr;
  return prepared != nullptr ? *prepared->kernel : *loaded_->instructions[instruction].kernel;
}

std::span<std::byte> Executor::memory_at(const Place& place) {
  std::span<std::byte> space;
  switch (place.space) {
    case Space::Arena: space = memory_.first(loaded_->entry->arena_bytes); break;
    case Space::State: space = state_->variable(place.port); break;
    case Space::Input: space = bindings_.memory(PortKind::kInput, place.port); break;
    case Space::Output: space = bindings_.memory(PortKind::kOutput, place.port); break;
    default: return {const_cast<std::byte*>(place.weight), 0};
  }
  return space.subspan(std::min(place.offset, std::ssize(space)));
}

void Executor::check_input_counts() {
  for (const auto& [index, port] : std::views::enumerate(ports(PortKind::kInput))) {
    Int count = 1;
    for (const Int extent : port->shape) count *= sizes_(extent);
    const Int bound = std::ssize(bindings_.memory(PortKind::kInput, index)) / size_of(port->dtype);
    if (bound == count) continue;
    Shape shape = port->shape;
    for (Int& extent : shape) extent = sizes_(extent);
    fail(
        "input '{}' has the shape {} ({} elements), but {} elements are bound; set its shape "
        "within {}, and bind as many",
        port->name, to_string(shape), count, bound,
        to_string(ShapeBounds(*loaded_->entry, port->shape)));
  }
}

void Executor::resolve_addresses() {
  bindings_.check(memory_);
  for (const auto& [instruction, addresses, rooms] :
       std::views::zip(loaded_->instructions, addresses_, rooms_)) {
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const std::span<std::byte> memory = memory_at(instruction.places[i]);
      addresses[i] = memory.data();
      if (!rooms.empty()) rooms[i] = std::ssize(memory);
    }
  }
}

std::byte* Executor::scratch_for(const Routine& routine) {
  if (routine.scratch_bytes <= loaded_->scratch_bytes)
    return memory_.data() + loaded_->scratch_offset();
  try {
    if (routine.scratch_bytes > more_scratch_.size()) more_scratch_ = Buffer(routine.scratch_bytes);
  } catch (const std::bad_alloc&) {
    fault_.report("there is no memory for its {} bytes of scratch", routine.scratch_bytes);
  }
  return more_scratch_.data();
}

std::optional<Interruption> Executor::execute(Int index, const Routine& routine,
                                              std::span<double> seconds) {
  const Instruction& instruction = loaded_->instructions[index];
  const Call call{.tensors = addresses_[index],
                  .scratch = scratch_for(routine),
                  .local = locals_[index].get(),
                  .team = &team_,
                  .fault = &fault_};
  if (fault_.has_occurred()) return interruption_at(index, Cause::kOverLimit);
  const auto run_step = [&] {
    if (routine.run) return routine.run(call);
    if (!instruction.row_update) return;
    has_updated_[index] = true;
    instruction.row_update->run(call, memory_.data() + instruction.log_offset);
  };
  if (seconds.empty()) {
    run_step();
  } else {
    const auto start = std::chrono::steady_clock::now();
    run_step();
    seconds[index] +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  if (fault_.has_occurred()) return interruption_at(index, Cause::kBadData);
  return std::nullopt;
}

std::optional<Interruption> Executor::measure(Int index) {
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
  sizes_.set(tag, value);
  return std::nullopt;
}

std::optional<Interruption> Executor::check_room(Int index, const Ints& span_bytes) {
  for (const auto& [needed, room, place] :
       std::views::zip(span_bytes, rooms_[index], loaded_->instructions[index].places)) {
    if (needed <= room) continue;
    if (place.space != Space::Output) {
      fault_.report("the plan is malformed (a tensor lies outside its memory); compile it again");
      return interruption_at(index, Cause::kCorrupt);
    }
    const Port& port = *ports(PortKind::kOutput)[place.port];
    const Int bound = std::ssize(bindings_.memory(PortKind::kOutput, place.port));
    fault_.report("it has at least {} elements in this run, but {} are bound; bind more",
                  (place.offset + needed) / size_of(port.dtype), bound / size_of(port.dtype));
    return interruption(Cause::kInvalid, "output", {&port.name, 1});
  }
  return std::nullopt;
}

/// The caller will read as many elements as these shapes say.
std::optional<Interruption> Executor::check_output_shapes() {
  for (const auto& [index, port] : std::views::enumerate(ports(PortKind::kOutput))) {
    Int bytes = size_of(port->dtype);
    for (const Int extent : port->shape) {
      bytes *= is_tag(extent)
                   ? std::clamp<Int>(sizes_(extent), 0, size_behind(*loaded_->entry, extent).most)
                   : extent;
    }
    if (bytes <= std::ssize(bindings_.memory(PortKind::kOutput, index))) continue;
    fault_.report("the plan is malformed (no step writes all of it); compile it again");
    return interruption(Cause::kCorrupt, "output", {&port->name, 1});
  }
  return std::nullopt;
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

Interruption Executor::interruption(Cause cause, std::string_view kind,
                                    std::span<const std::string> subjects) {
  std::size_t length = 0;
  // Names take at most half of the room.
  const auto append = [&](std::string_view part) {
    length += part.copy(&message_[length], kMessageBytes / 2 - length);
  };
  append(kind);
  append(" '");
  for (const std::string& subject : subjects) {
    if (&subject != subjects.data()) append("', '");
    append(subject);
  }
  length += std::string_view("': ").copy(&message_[length], kMessageBytes);
  length += fault_.describe(std::span(message_).subspan(length)).size();
  return {.cause = cause, .message = {message_.data(), length}};
}

Interruption Executor::interruption_at(Int index, Cause cause) {
  return interruption(cause, "node", loaded_->instructions[index].step->nodes);
}

std::optional<Interruption> Executor::perform(Int& index, std::span<double> seconds) {
  const Instruction& instruction = loaded_->instructions[index];
  if (instruction.is_ranged()) {
    const PreparedStep* prepared = cache_->routine_for(index, sizes_);
    if (prepared == nullptr) {
      fault_.report_text(cache_->refusal());
      return interruption_at(index, cache_->cause_of_refusal());
    }
    if (const auto stop = check_room(index, prepared->span_bytes)) return stop;
    return execute(index, prepared->routine, seconds);
  }
  if (const auto stop = check_room(index, instruction.span_bytes)) return stop;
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

std::optional<Interruption> Executor::walk(std::span<double> seconds) noexcept {
  const ControlWordScope scope(kKernelControlWord);
  const Team::Busy busy(team_);
  fault_.clear();
  std::ranges::fill(iterations_, 0);
  has_updated_.assign(has_updated_.size(), false);
  has_measured_ = false;
  for (Int index = 0; index < std::ssize(loaded_->instructions); ++index) {
    // Once it has begun to copy whole variables, a run must finish.
    const bool is_cancelled =
        is_cancelled_.load(std::memory_order_relaxed) && index <= loaded_->first_state_write;
    const std::optional<Interruption> stop =
        is_cancelled ? Interruption{.cause = Cause::kCancelled, .message = "the run was cancelled"}
                     : perform(index, seconds);
    if (!stop) continue;
    undo_row_updates();
    return stop;
  }
  has_measured_ = true;
  return loaded_->entry->sizes.empty() ? std::nullopt : check_output_shapes();
}

std::optional<Interruption> Executor::try_run(std::span<double> seconds) {
  is_cancelled_.store(false, std::memory_order_relaxed);
  if (bindings_changed_) resolve_addresses();
  if (shapes_changed_) sizes_.settle();
  if (bindings_changed_ || shapes_changed_) check_input_counts();
  bindings_changed_ = shapes_changed_ = false;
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
  if (const auto stop = try_run(seconds)) fail(stop->cause, "{}", stop->message);
}

void Executor::poison() { std::ranges::fill(memory_, std::byte{0xFF}); }

}  // namespace tfc
