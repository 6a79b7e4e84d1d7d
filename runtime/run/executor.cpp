#include "runtime/run/executor.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>

#include "support/platform/control_word.hpp"
#include "support/platform/pages.hpp"

namespace tfc {
namespace {

constexpr Int kRealTimeStackBytes = Int{256} << 10;
/// oneDNN does not say how much stack it needs. Memory that is never touched costs nothing.
constexpr Int kOnednnStackBytes = Int{2} << 20;

const LoadedEntry& entry_for(const LoadedPlan& plan, const ExecutorOptions& options) {
  const LoadedEntry& loaded = plan.entry(options.entry);
  if (options.is_real_time && loaded.onednn_threads > 0) {
    fail(Cause::kNotRealTime,
         "the plan has steps of oneDNN's, which allocate as they run; compile it with --onednn "
         "never, or load it with TFC_LOAD_WITHOUT_ONEDNN");
  }
  return loaded;
}

std::unique_ptr<RoutineCache> cache_for(const LoadedPlan& plan, const LoadedEntry& loaded,
                                        const ExecutorOptions& options) {
  if (loaded.ranged_steps.empty()) return nullptr;
  return std::make_unique<RoutineCache>(loaded, plan.prepare_options(loaded), options.cache_bytes,
                                        options.is_real_time);
}

}  // namespace

Executor::Executor(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options)
    : plan_(std::move(plan)),
      loaded_(&entry_for(*plan_, options)),
      state_(options.state ? options.state : std::make_shared<State>(plan_)),
      is_real_time_(options.is_real_time),
      own_memory_(options.memory.data() != nullptr ? 0 : loaded_->working_bytes()),
      memory_(options.memory.data() != nullptr ? options.memory : own_memory_.bytes()),
      bindings_(*loaded_->entry),
      sizes_(*loaded_->entry),
      cache_(cache_for(*plan_, *loaded_, options)),
      team_(loaded_->threads,
            options.pool.run != nullptr ? options.pool : plan_->openmp_pool(*loaded_)),
      loop_(*loaded_,
            {.working_memory = memory_,
             .weights = plan_->contents().weights,
             .bindings = &bindings_,
             .state = state_.get(),
             .sizes = &sizes_,
             .cache = cache_.get(),
             .team = &team_},
            options.max_iterations) {
  require(state_->plan() == plan_, "contexts that share state must have the same plan");
  require(is_aligned(memory_.data()) && std::ssize(memory_) >= loaded_->working_bytes(),
          "the arena must have at least {} bytes and be aligned to {}", loaded_->working_bytes(),
          kAlignment);
  if (own_memory_.size() > 0)
    advise_sparse_use(
        memory_.subspan(loaded_->scratch_offset() - loaded_->log_bytes, loaded_->log_bytes));
  if (loaded_->onednn_threads > 1) {
    // A thread of our own is in none of the application's parallel regions, and the OpenMP team
    // that it starts, with its flushing of denormals, is never the application's.
    openmp_master_ = std::make_unique<Worker>();
  } else if (loaded_->onednn_threads == 1) {
    stack_.emplace(kOnednnStackBytes);
  } else if (cache_ && !is_real_time_) {
    // Generating code takes more stack than the caller must have.
    stack_.emplace(kRealTimeStackBytes);
  }
  if (is_real_time_) prepare_for_real_time();
}

void Executor::prepare_for_real_time() {
  if (cache_) touch_for_writing(cache_->memory().bytes());
  touch_for_writing(stack_.emplace(kRealTimeStackBytes).memory());
  touch_for_writing(memory_);
  // Nothing is bound yet, so this is the ports' own memory.
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (Int index = 0; index < std::ssize(ports(kind)); ++index)
      touch_for_writing(bindings_.memory(kind, index));
  }
  touch_for_reading(plan_->contents().weights);
  // Our own code, libc's and libm's.
  touch_object_of(reinterpret_cast<const void*>(&entry_for));
  touch_object_of(reinterpret_cast<const void*>(&getpid));
  touch_object_of(reinterpret_cast<const void*>(&erfcf));
  // The first reading of the clock faults its page in, and a team reads it while it waits.
  static_cast<void>(std::chrono::steady_clock::now());
}

const Ports& Executor::ports(PortKind kind) const {
  if (kind == PortKind::kState) return plan_->contents().plan.state;
  return kind == PortKind::kInput ? loaded_->entry->inputs : loaded_->entry->outputs;
}

Int Executor::find_port(PortKind kind, std::string_view name) const {
  return tfc::find_port(ports(kind), kind, name);
}

std::span<std::byte> Executor::variable(Int index, const void* data, DType dtype, Int count) const {
  check_port_memory(ports(PortKind::kState), PortKind::kState, index, data, dtype, count);
  return state_->variable(index);
}

Int Executor::end_signal(Int items) const {
  const Entry& entry = *loaded_->entry;
  const Port* first = first_streamed_input(entry);
  if (first == nullptr) fail("entry '{}' is no stream; compile it with --stream", entry.name);
  const Int rate = first->rate;
  require(items >= 0 && items <= kMaxElements && items % rate == 0,
          "a signal cannot end after {} more items of input '{}'; give a multiple of {}, and pad "
          "the signal to that",
          items, first->name, rate);
  if (entry.end_variable.empty()) return items;
  const Ports& variables = ports(PortKind::kState);
  const Int index =
      std::ranges::find(variables, entry.end_variable, &Port::name) - variables.begin();
  Int& remaining = *reinterpret_cast<Int*>(state_->variable(index).data());
  if (remaining >= kEndIsUnknown) remaining = items / rate;
  return (std::clamp(remaining, -entry.flush_granules, kMaxElements / rate) +
          entry.flush_granules) *
         rate;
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
}

void Executor::get_output_shape(Int index, std::span<Int> shape) {
  const Ports& outputs = ports(PortKind::kOutput);
  require(index >= 0 && index < std::ssize(outputs), "the plan has no output number {}", index);
  const Port& port = *outputs[index];
  require(shape.size() == port.shape.size(), "output '{}' has rank {}, not {}", port.name,
          port.shape.size(), shape.size());
  if (shapes_changed_) sizes_.settle();
  const bool has_measured = !shapes_changed_ && loop_.has_finished();
  std::ranges::transform(port.shape, shape.begin(), [&](Int extent) {
    if (!is_tag(extent)) return extent;
    const Int most = size_behind(*loaded_->entry, extent).most;
    const bool is_known = has_measured || !sizes_.depends_on_data(extent);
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

std::optional<Interruption> Executor::try_run(std::span<double> seconds) {
  loop_.set_cancelled(false);
  if (bindings_changed_) bindings_.check(memory_);
  // The state may have been swapped, also through another context that shares it.
  if (bindings_changed_ || resolved_state_ != state_->address()) loop_.resolve_addresses();
  resolved_state_ = state_->address();
  if (shapes_changed_) sizes_.settle();
  if (bindings_changed_ || shapes_changed_) check_input_counts();
  bindings_changed_ = shapes_changed_ = false;
  if (!stack_ && !openmp_master_) return loop_.run(seconds);

  std::optional<Interruption> outcome;
  auto whole_run = [&] { outcome = loop_.run(seconds); };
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
