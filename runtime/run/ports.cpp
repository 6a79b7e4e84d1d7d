#include "runtime/run/ports.hpp"

#include <algorithm>

#include "support/failure.hpp"

namespace tfc {

std::string_view name_of(PortKind kind) {
  constexpr std::array kNames = {"input", "output", "state variable"};
  return kNames[std::to_underlying(kind)];
}

Int find_port(const Ports& ports, PortKind kind, std::string_view name) {
  // A signature's key may itself end in ":0".
  for (const std::string_view wanted : {name, canonical_port_name(name)}) {
    const auto found = std::ranges::find(
        ports, wanted, [](const auto& port) { return std::string_view(port->name); });
    if (found != ports.end()) return found - ports.begin();
  }
  std::vector<std::string_view> names;
  for (const auto& port : ports) names.push_back(port->name);
  fail("the plan has no {} '{}'; it has: {}", name_of(kind), name, join(names));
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

}  // namespace tfc
