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
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& port : ports(kind)) {
      // Memory that is never touched costs nothing.
      const bool needs_spare = kind == PortKind::kOutput || port->dtype == DType::String;
      Buffer spare = needs_spare ? Buffer(greatest_type(entry, *port).bytes()) : Buffer();
      all_[std::to_underlying(kind)].push_back(
          {.memory = spare.bytes(), .spare = std::move(spare)});
    }
  }
}

std::span<std::byte> Bindings::bind(PortKind kind, Int index, const void* data, DType dtype,
                                    Int count) {
  check_port_memory(ports(kind), kind, index, data, dtype, count);
  Binding& binding = all_[std::to_underlying(kind)][index];
  const bool has_strings = dtype == DType::String;
  const Int bytes = count * size_of(dtype);
  require(!has_strings || kind == PortKind::kOutput || bytes <= binding.spare.size(),
          "input '{}' takes at most {} strings, not {}; compile for that shape with --input",
          ports(kind)[index]->name, binding.spare.size() / size_of(dtype), count);
  // Validation has shown that no step writes to an input.
  binding.given = {static_cast<std::byte*>(const_cast<void*>(data)),
                   static_cast<std::size_t>(has_strings ? count * sizeof(PortString) : bytes)};
  binding.memory = has_strings ? binding.spare.bytes().first(std::min(bytes, binding.spare.size()))
                               : binding.given;
  binding.is_bound = true;
  return binding.given;
}

void Bindings::check(Bytes working_memory) {
  claims_.clear();
  for (const PortKind kind : {PortKind::kInput, PortKind::kOutput}) {
    for (const auto& [binding, port] : std::views::zip(of(kind), ports(kind))) {
      require(binding.is_bound || kind == PortKind::kOutput, "input '{}' is not bound", port->name);
      require(!overlap(binding.given, working_memory),
              "{} '{}' overlaps the arena; give it its own memory", name_of(kind), port->name);
      if (!binding.given.empty())
        claims_.push_back({.bytes = binding.given, .kind = kind, .port = port.get()});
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
