// A primitive is wrong, or hangs, if it gets fewer of OpenMP's threads than it was made for.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/threads/affinity.hpp"
#include "support/integers.hpp"

namespace tfc::onednn {

/// While it lives, oneDNN plans for and runs on a fixed team when called from this thread.
class OpenMpScope {
 public:
  explicit OpenMpScope(Int wanted_threads);
  ~OpenMpScope();
  OpenMpScope(const OpenMpScope&) = delete;
  OpenMpScope& operator=(const OpenMpScope&) = delete;

  /// As many of those wanted as OpenMP is sure to grant.
  Int threads() const { return threads_; }

 private:
  int previous_threads_;
  int was_dynamic_;
  Int threads_;
  /// Only where OpenMP binds threads to places: it then pins the one that starts a team, too.
  std::optional<Affinity> affinity_;
};

/// See OnednnBackend.
void run_on_openmp(void* team_size, std::size_t count,
                   void (*task)(void* argument, std::size_t index), void* argument);

}  // namespace tfc::onednn
