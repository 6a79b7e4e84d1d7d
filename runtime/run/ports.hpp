// The inputs, outputs and state variables of a plan, as a caller names and fills them.
#pragma once

#include "schema/plan_file.hpp"

namespace tfc {

enum class PortKind : std::uint8_t { kInput, kOutput, kState };

std::string_view name_of(PortKind kind);

using Ports = std::vector<std::unique_ptr<Port>>;

/// The index of the port, whose name may also be given with ":0".
Int find_port(const Ports& ports, PortKind kind, std::string_view name);

/// Fails unless `data` can be the `count` elements of port number `index`. The count of a ranged
/// port is checked in the run.
void check_port_memory(const Ports& ports, PortKind kind, Int index, const void* data, DType dtype,
                       Int count);

}  // namespace tfc
