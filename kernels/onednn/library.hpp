// oneDNN's kernels lie in a library of their own, which is loaded only where it is wanted.
//
// Each side has its own copy of the C++ runtime. Values of the standard library may cross, since
// both copies are one version over one malloc, but no exception may. This header and those that it
// includes must declare all that crosses: the handshake between the two sides is their digest.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/threads/team.hpp"

namespace tfc {

inline constexpr const char* kOnednnLibrary = "libtfc_onednn.so.1";

struct OnednnBackend {
  /// The kernels that may be faster than ours, or have no fast rival.
  std::span<const Kernel* const> rivals;
  /// All the kernels, rivals or not.
  std::span<const Kernel* const> all;
  /// Holds oneDNN to `isa` for the rest of the process, whatever ONEDNN_MAX_CPU_ISA says. It must
  /// precede every other use of oneDNN, so only a program may call it, never libruntime.
  void (*cap_isa)(const Isa& isa);
  /// OpenMP's team as a pool, whose `self` points to its size as an Int. Steps that run on it leave
  /// no threads of ours for oneDNN's to spin against.
  decltype(ThreadPool::run) run_on_openmp;
  /// Whether oneDNN may use `isa`. The environment or the application may have held it to less.
  bool (*may_use)(const Isa& isa);
};

/// The library's one symbol. Null, with the reason in `why`, if it cannot serve this caller.
using OnednnEntry = const OnednnBackend*(const char* handshake, const char** why);

struct OnednnLibrary {
  /// Null if it could not be loaded.
  const OnednnBackend* backend = nullptr;
  std::string failure;

  /// Looks for it along the search path of this library or program. It stays loaded.
  static OnednnLibrary load();
};

}  // namespace tfc
