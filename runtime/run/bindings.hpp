// The caller's memory for an entry's inputs and outputs.
#pragma once

#include "schema/plan_file.hpp"

namespace tfc {

enum class PortKind : std::uint8_t { kInput, kOutput, kState };

std::string_view name_of(PortKind kind);

using Ports = std::vector<std::unique_ptr<Port>>;

/// Fails unless `data` can be the `count` elements of port number `index`. The count of a ranged
/// port is checked in the run.
void check_port_memory(const Ports& ports, PortKind kind, Int index, const void* data, DType dtype,
                       Int count);

class Bindings {
 public:
  explicit Bindings(const Entry& entry);

  std::span<std::byte> bind(PortKind kind, Int index, const void* data, DType dtype, Int count);
  /// An output that is not bound has memory of its own.
  std::span<std::byte> memory(PortKind kind, Int index) const { return of(kind)[index].memory; }

  /// Fails if an input is not bound, or if a run could overwrite what it needs. It allocates only
  /// to fail.
  void check(Bytes working_memory);

 private:
  struct Binding {
    std::span<std::byte> memory;
    bool is_bound = false;
    /// Stands in for an output that the caller does not want.
    Buffer spare;
  };

  struct Claim {
    Bytes bytes;
    PortKind kind;
    const Port* port;
  };

  const Ports& ports(PortKind kind) const {
    return kind == PortKind::kInput ? entry_->inputs : entry_->outputs;
  }
  const std::vector<Binding>& of(PortKind kind) const { return all_[std::to_underlying(kind)]; }

  const Entry* entry_;
  std::array<std::vector<Binding>, 2> all_;
  /// Room for `check`.
  std::vector<Claim> claims_;
};

}  // namespace tfc
