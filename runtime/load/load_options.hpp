// What a caller decides about loading a plan.
#pragma once

#include <limits>
#include <optional>

#include "kernels/contract/table.hpp"
#include "kernels/machine/target.hpp"
#include "support/integers.hpp"

namespace tfc {

struct LoadOptions {
  static constexpr Int kNoLimit = std::numeric_limits<Int>::max();

  /// 0 is the plan's own count, capped by the cores.
  Int threads = 0;
  /// No variant is taken that needs more than this.
  std::optional<Isa> max_isa;
  /// Whether the plan keeps a copy of the memory that it is loaded from.
  bool copies_memory = false;
  bool checks_weights = true;
  bool allows_repacking = true;
  /// Whether the plan maps the file that it is loaded from, instead of keeping a copy.
  bool maps_file = false;
  /// See `max_bytes` in <tfc/runtime.h>.
  Int max_bytes = kNoLimit;
  /// The fast kernels. oneDNN's join them if the plan has a step of theirs.
  Kernels kernels = kernel_table(OnednnPolicy::kNever);
  bool allows_onednn = true;
  /// False for a plan that is only looked at, which any CPU may do.
  bool will_run = true;
};

}  // namespace tfc
