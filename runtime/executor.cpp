#include "runtime/executor.hpp"

#include <algorithm>
#include <chrono>

#include "kernels/parallel.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

std::string_view name_of(Direction direction) {
  return direction == Direction::kInput ? "input" : "output";
}

}  // namespace

Executor::Executor(std::shared_ptr<const LoadedPlan> plan, std::string_view entry)
    : plan_(std::move(plan)),
      loaded_(&plan_->entry(entry)),
      arena_(loaded_->entry->arena_bytes),
      scratch_(loaded_->scratch_bytes) {
  bindings(Direction::kInput).resize(loaded_->entry->inputs.size());
  for (const auto& port : loaded_->entry->outputs) {
    // Memory that is never touched costs nothing.
    Buffer spare(type_of(*port).bytes());
    bindings(Direction::kOutput)
        .push_back({.data = spare.data(), .bytes = spare.size(), .spare = std::move(spare)});
  }
  for (const Instruction& instruction : loaded_->instructions) {
    addresses_.emplace_back(instruction.places.size());
    locals_.push_back(instruction.routine.make_local ? instruction.routine.make_local() : nullptr);
  }
}

const std::vector<std::unique_ptr<Port>>& Executor::ports(Direction direction) const {
  return direction == Direction::kInput ? loaded_->entry->inputs : loaded_->entry->outputs;
}

Int Executor::find_port(Direction direction, std::string_view name) const {
  const auto& all = ports(direction);
  const auto found = std::ranges::find(all, canonical_port_name(name), [](const auto& port) {
    return std::string_view(port->name);
  });
  if (found != all.end()) return found - all.begin();
  std::vector<std::string_view> names;
  for (const auto& port : all) names.push_back(port->name);
  fail("the plan has no {} '{}'; it has: {}", name_of(direction), name, join(names));
}

void Executor::bind(Direction direction, Int index, const void* data, DType dtype, Int count) {
  require(index >= 0 && index < std::ssize(ports(direction)), "the plan has no {} number {}",
          name_of(direction), index);
  const Port& port = *ports(direction)[index];
  const Int expected = product(port.shape);
  if (dtype != port.dtype || count != expected) {
    fail("{} '{}' is {} ({} elements), but {} elements of {} were given", name_of(direction),
         port.name, to_string(type_of(port)), expected, count, name_of(dtype));
  }
  require((data != nullptr || count == 0) &&
              reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) == 0,
          "the memory of {} '{}' is null or not aligned to its elements", name_of(direction),
          port.name);
  Binding& binding = bindings(direction)[index];
  // Validation has shown that no step writes to an input.
  binding.data = static_cast<std::byte*>(const_cast<void*>(data));
  binding.bytes = count * size_of(dtype);
  binding.is_bound = bindings_changed_ = true;
}

void Executor::check_bindings() {
  for (const Direction direction : {Direction::kInput, Direction::kOutput}) {
    for (std::size_t i = 0; i < ports(direction).size(); ++i) {
      const Binding& binding = bindings(direction)[i];
      const std::string& name = ports(direction)[i]->name;
      require(binding.is_bound || direction == Direction::kOutput, "input '{}' is not bound", name);
      for (const Binding& output : bindings(Direction::kOutput)) {
        const bool overlaps = std::max(binding.data, output.data) <
                              std::min(binding.data + binding.bytes, output.data + output.bytes);
        require(&output == &binding || !overlaps,
                "{} '{}' overlaps an output; give each output its own memory", name_of(direction),
                name);
      }
    }
  }
}

std::byte* Executor::address_of(const Place& place) {
  switch (place.space) {
    case Space::Arena: return arena_.data() + place.offset;
    case Space::Input: return bindings(Direction::kInput)[place.port].data + place.offset;
    case Space::Output: return bindings(Direction::kOutput)[place.port].data + place.offset;
    default: return const_cast<std::byte*>(place.weight);
  }
}

void Executor::execute(Int index) {
  const Instruction& instruction = loaded_->instructions[index];
  in_context([&] { return text("node '{}'", join(instruction.step->nodes, "', '")); },
             [&] {
               instruction.routine.run({.tensors = addresses_[index],
                                        .scratch = scratch_.data(),
                                        .local = locals_[index].get()});
             });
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
  for (Int index = 0; index < std::ssize(instructions); ++index) {
    if (!instructions[index].routine.run) {
      if (*addresses_[index][0] == std::byte{0}) index += instructions[index].body_length;
    } else if (seconds.empty()) {
      execute(index);
    } else {
      const auto start = std::chrono::steady_clock::now();
      execute(index);
      seconds[index] =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  }
}

void Executor::poison() {
  for (const Buffer* buffer : {&arena_, &scratch_})
    std::ranges::fill(buffer->bytes(), std::byte{0xFF});
}

}  // namespace tfc
