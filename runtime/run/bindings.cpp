#include "runtime/run/bindings.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

bool overlap(Bytes a, Bytes b) {
  return std::max(a.data(), b.data()) < std::min(a.data() + a.size(), b.data() + b.size());
}

}  // namespace

std::string_view name_of(PortKind kind) {
  constexpr std::array kNames = {"input", "output", "state variable"};
  return kNames[std::to_underlying(kind)];
}

void check_port_memory(const Ports& ports, PortKind kind, Int index, const void* data, DType dtype,
                       Int count) {
  require(index >= 0 && index < std::ssize(ports), "the plan has no {} number {}", name_of(kind),
          index);
  const Port& port = *ports[index];
  if (has_tags(port.shape)) {
    require(dtype == port.dtype && count >= 0 && count <= kMaxElements,
            "{} '{}' is {}, but {} elements of {} were given", name_of(kind), port.name,
            name_of(port.dtype), count, name_of(dtype));
  } else if (const Int expected = product(port.shape); dtype != port.dtype || count != expected) {
    fail("{} '{}' is {} ({} elements), but {} elements of {} were given", name_of(kind), port.name,
         to_string(type_of(port)), expected, count, name_of(dtype));
  }
  require((data != nullptr || count == 0) && is_aligned(data, size_of(real_part_of(dtype))),
          "the memory of {} '{}' is null or not aligned to its elements", name_of(kind), port.name);
}

Bindings::Bindings(const Entry& entry)
    : entry_(&entry), claims_(entry.inputs.size() + entry.outputs.size()) {
  auto& [inputs, outputs] = all_;
  inputs.resize(entry.inputs.size());
  for (const auto& port : entry.outputs) {
    // Memory that is never touched costs nothing.
    Buffer spare(greatest_type(entry, *port).bytes());
    outputs.push_back({.memory = spare.bytes(), .spare = std::move(spare)});
  }
}

std::span<std::byte> Bindings::bind(PortKind kind, Int index, const void* data, DType dtype,
                                    Int count) {
  check_port_memory(ports(kind), kind, index, data, dtype, count);
  Binding& binding = all_[std::to_underlying(kind)][index];
  // Validation has shown that no step writes to an input.
  binding.memory = {static_cast<std::byte*>(const_cast<void*>(data)),
                    static_cast<std::size_t>(count * size_of(dtype))};
  binding.is_bound = true;
  return binding.memory;
}

void Bindings::check(Bytes working_memory) {
  claims_.clear();
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& [binding, port] : std::views::zip(of(kind), ports(kind))) {
      require(binding.is_bound || kind == PortKind::kOutput, "input '{}' is not bound", port->name);
      require(!overlap(binding.memory, working_memory),
              "{} '{}' overlaps the arena; give it its own memory", name_of(kind), port->name);
      if (!binding.memory.empty())
        claims_.push_back({.bytes = binding.memory, .kind = kind, .port = port.get()});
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

}  // namespace tfc
