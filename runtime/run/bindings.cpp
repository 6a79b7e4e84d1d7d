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
  // Inputs may overlap each other, so each claim is compared with the earlier one that ends last.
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
