#include "runtime/load/variant_choice.hpp"

#include "kernels/machine/host.hpp"
#include "kernels/machine/stored_target.hpp"
#include "kernels/threads/topology.hpp"
#include "support/failure.hpp"

namespace tfc {

Int best_variant(std::span<const StoredTarget> targets, const LoadOptions& options) {
  const Architecture wanted =
      options.max_isa && !options.will_run ? options.max_isa->architecture : host_architecture();
  Int best = 0;
  for (Int number = 1; number < std::ssize(targets); ++number) {
    const std::optional<Isa> isa = known_isa(targets[number]);
    if (!isa || isa->architecture != wanted) continue;
    const bool is_better = targets[number].is_for_one_thread
                               ? isa == known_isa(targets[best]) &&
                                     (options.threads > 0 ? options.threads : physical_cores()) == 1
                               : options.max_isa.value_or(*isa).includes(*isa) &&
                                     (!options.will_run || host_has(*isa));
    if (is_better || targets[best].architecture != name_of(wanted)) best = number;
  }
  return best;
}

PlanContents read_best_variant(Bytes file, const LoadOptions& options) {
  return read_plan_file(file, options.checks_weights, [&](std::span<const StoredTarget> targets) {
    return best_variant(targets, options);
  });
}

void require_allowed(const Isa& isa, const LoadOptions& options) {
  // The wrong architecture is named first, since no other limit would help.
  if (options.will_run && isa.architecture != host_architecture()) require_isa(isa);
  if (options.max_isa && !options.max_isa->includes(isa)) {
    fail(Cause::kWrongCpu,
         "the plan needs {}, and the limit is {}; lift the limit, or compile with no --isa",
         name_of(isa), name_of(*options.max_isa));
  }
  if (options.will_run) require_isa(isa);
}

}  // namespace tfc
