#include "runtime/executor.hpp"

#include <algorithm>
#include <chrono>

#include <ranges>
#include "kernels/threads/parallel.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

std::string_view name_of(PortKind kind) {
  constexpr std::array kNames = {"input", "output", "state variable"};
  return kNames[std::to_underlying(kind)];
}

std::string nodes_of(const StoredStep& step) { return text("node '{}'", join(step.nodes, "', '")); }

bool overlap(Bytes a, Bytes b) {
  return std::max(a.data(), b.data()) < std::min(a.data() + a.size(), b.data() + b.size());
}

}  // namespace

Executor::Executor(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options)
    : plan_(std::move(plan)),
      loaded_(&plan_->entry(options.entry)),
      state_(options.state ? options.state : std::make_shared<State>(plan_)),
      max_iterations_(options.max_iterations),
      own_memory_(options.memory.data() != nullptr ? 0 : loaded_->working_bytes()),
      memory_(options.memory.data() != nullptr ? options.memory : own_memory_.bytes()),
      iterations_(loaded_->instructions.size()) {
  require(state_->plan() == plan_, "contexts that share state must have the same plan");
  require(is_aligned(memory_.data()) && std::ssize(memory_) >= loaded_->working_bytes(),
          "the arena must have at least {} bytes and be aligned to {}", loaded_->working_bytes(),
          kAlignment);
  bindings(PortKind::kInput).resize(loaded_->entry->inputs.size());
  for (const auto& port : loaded_->entry->outputs) {
    // Memory that is never touched costs nothing.
    Buffer spare(type_of(*port).bytes());
    bindings(PortKind::kOutput)
        .push_back({.data = spare.data(), .bytes = spare.size(), .spare = std::move(spare)});
  }
  claims_.reserve(loaded_->entry->inputs.size() + loaded_->entry->outputs.size());
  for (const Instruction& instruction : loaded_->instructions) {
    addresses_.emplace_back(instruction.places.size());
    locals_.push_back(instruction.routine.make_local ? instruction.routine.make_local() : nullptr);
  }
}

const std::vector<std::unique_ptr<Port>>& Executor::ports(PortKind kind) const {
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

void Executor::check_memory(PortKind kind, Int index, const void* data, DType dtype,
                            Int count) const {
  require(index >= 0 && index < std::ssize(ports(kind)), "the plan has no {} number {}",
          name_of(kind), index);
  const Port& port = *ports(kind)[index];
  const Int expected = product(port.shape);
  if (dtype != port.dtype || count != expected) {
    fail("{} '{}' is {} ({} elements), but {} elements of {} were given", name_of(kind), port.name,
         to_string(type_of(port)), expected, count, name_of(dtype));
  }
  require((data != nullptr || count == 0) && is_aligned(data, size_of(real_part_of(dtype))),
          "the memory of {} '{}' is null or not aligned to its elements", name_of(kind), port.name);
}

std::span<std::byte> Executor::variable(Int index, const void* data, DType dtype, Int count) const {
  check_memory(PortKind::kState, index, data, dtype, count);
  return state_->variable(index);
}

void Executor::bind(PortKind kind, Int index, const void* data, DType dtype, Int count) {
  check_memory(kind, index, data, dtype, count);
  Binding& binding = bindings(kind)[index];
  // Validation has shown that no step writes to an input.
  binding.data = static_cast<std::byte*>(const_cast<void*>(data));
  binding.bytes = count * size_of(dtype);
  binding.is_bound = bindings_changed_ = true;
}

void Executor::check_bindings() {
  claims_.clear();
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& [binding, port] : std::views::zip(bindings(kind), ports(kind))) {
      require(binding.is_bound || kind == PortKind::kOutput, "input '{}' is not bound", port->name);
      const Bytes bytes(binding.data, binding.bytes);
      require(!overlap(bytes, memory_), "{} '{}' overlaps the arena; give it its own memory",
              name_of(kind), port->name);
      if (!bytes.empty()) claims_.push_back({.bytes = bytes, .kind = kind, .port = port.get()});
    }
  }
  std::ranges::sort(claims_, {}, [](const Claim& claim) { return claim.bytes.data(); });
  // Inputs may overlap each other, so it is the one that reaches furthest which counts.
  const Claim* furthest = nullptr;
  for (const Claim& claim : claims_) {
    if (furthest != nullptr && overlap(furthest->bytes, claim.bytes)) {
      const auto [other, output] = std::ranges::minmax({*furthest, claim}, {}, &Claim::kind);
      require(output.kind != PortKind::kOutput,
              "output '{}' overlaps {} '{}'; give it its own memory", output.port->name,
              name_of(other.kind), other.port->name);
    }
    if (furthest == nullptr || &claim.bytes.back() > &furthest->bytes.back()) furthest = &claim;
  }
}

std::byte* Executor::address_of(const Place& place) {
  switch (place.space) {
    case Space::Arena: return memory_.data() + place.offset;
    case Space::State: return state_->variable(place.port).data() + place.offset;
    case Space::Input: return bindings(PortKind::kInput)[place.port].data + place.offset;
    case Space::Output: return bindings(PortKind::kOutput)[place.port].data + place.offset;
    default: return const_cast<std::byte*>(place.weight);
  }
}

void Executor::execute(Int index) {
  const Instruction& instruction = loaded_->instructions[index];
  in_context([&] { return nodes_of(*instruction.step); },
             [&] {
               instruction.routine.run({.tensors = addresses_[index],
                                        .scratch = memory_.data() + loaded_->scratch_offset(),
                                        .local = locals_[index].get()});
             });
}

bool Executor::repeats(Int index) {
  const bool goes_on = *addresses_[index][0] != std::byte{0};
  if (++iterations_[index] + (goes_on ? 1 : 0) > max_iterations_) {
    fail(Cause::kOverLimit,
         "{}: the loop has reached the limit of {} iterations; raise it if the data are right",
         nodes_of(*loaded_->instructions[index].step), max_iterations_);
  }
  return goes_on;
}

void Executor::run(std::span<double> seconds) {
  const std::vector<Instruction>& instructions = loaded_->instructions;
  if (bindings_changed_) {
    check_bindings();
    for (std::size_t i = 0; i < instructions.size(); ++i) {
      std::ranges::transform(instructions[i].places, addresses_[i].begin(),
                             [&](const Place& place) { return address_of(place); });
    }
    bindings_changed_ = false;
  }
  const ThreadCountScope threads(plan_->threads());
  const FlushDenormalsScope flush(loaded_->runs_onednn ? plan_->threads() : 1);
  std::ranges::fill(iterations_, 0);
  for (Int index = 0; index < std::ssize(instructions); ++index) {
    if (instructions[index].kind == Instruction::Kind::kSkipIfFalse) {
      if (*addresses_[index][0] == std::byte{0}) index += instructions[index].distance;
    } else if (instructions[index].kind == Instruction::Kind::kRepeatIfTrue) {
      if (repeats(index)) index -= instructions[index].distance;
    } else if (seconds.empty()) {
      execute(index);
    } else {
      const auto start = std::chrono::steady_clock::now();
      execute(index);
      seconds[index] +=
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  }
}

void Executor::poison() { std::ranges::fill(memory_, std::byte{0xFF}); }

}  // namespace tfc
