// The caller's memory for an entry's inputs and outputs.
#pragma once

#include "runtime/run/ports.hpp"
#include "runtime/run/string_ports.hpp"

namespace tfc {

class Bindings {
 public:
  explicit Bindings(const Entry& entry);

  /// Returns the caller's bytes.
  std::span<std::byte> bind(PortKind kind, Int index, const void* data, DType dtype, Int count);
  /// What the steps read or write. A port of strings has memory of its own for their references,
  /// and so does an output that is not bound.
  std::span<std::byte> memory(PortKind kind, Int index) const { return of(kind)[index].memory; }
  /// The caller's elements of a port of strings. None if it is not bound.
  std::span<PortString> strings(PortKind kind, Int index) const {
    const std::span<std::byte> given = of(kind)[index].given;
    return {reinterpret_cast<PortString*>(given.data()), given.size() / sizeof(PortString)};
  }

  /// Fails if an input is not bound, or if a run could overwrite what it needs. Only a failure
  /// allocates.
  void check(Bytes working_memory);

 private:
  struct Binding {
    std::span<std::byte> memory;
    std::span<std::byte> given;
    bool is_bound = false;
    Buffer spare;
  };

  /// The memory that a port takes up.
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
  /// Reserved, so that `check` need not allocate.
  std::vector<Claim> claims_;
};

}  // namespace tfc
