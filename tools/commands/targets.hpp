// The machines that `--isa`, `--threads` and `--tune` ask a plan for.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/contract/options.hpp"
#include "kernels/machine/host.hpp"
#include "kernels/machine/named_targets.hpp"

namespace tfc {

struct TargetRequest {
  /// The named ones, in any order.
  std::vector<Isa> isas = {std::from_range, isas_of(host_architecture())};
  bool has_native = false;
  /// 0 leaves the count to the machine that runs the plan.
  Int threads = 0;

  /// Replaces the instruction sets by those of a list such as "avx2,native".
  void read_isas(std::string_view names);
  /// Gives the options their targets. It looks at this machine only for `native` and for tuning.
  void apply_to(CompileOptions& options) const;
};

/// What oneDNN is held to while it makes offers. It answers only for instructions that the host
/// has, so a plan that may not depend on the host asks it about the least.
Isa isa_for_onednn(const CompileOptions& options);

}  // namespace tfc
