#include "tools/commands/targets.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/machine/host.hpp"
#include "kernels/machine/named_targets.hpp"
#include "kernels/threads/topology.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr std::string_view kNative = "native";

[[noreturn]] void refuse_isa_name(std::string_view name) {
  std::vector<std::string_view> names = {name_of(Architecture::kX86), name_of(Architecture::kArm64),
                                         kNative};
  for (const Isa& isa : kAllIsas) names.push_back(name_of(isa));
  fail("{} not in {{{}}}", name.empty() ? "an empty name is" : name, join(names, ","));
}

}  // namespace

void TargetRequest::read_isas(std::string_view names) {
  isas.clear();
  has_native = false;
  if (names.empty()) refuse_isa_name(names);
  for (const auto part : std::views::split(names, ',')) {
    const std::string_view name(part);
    const auto* one =
        std::ranges::find(kAllIsas, name, [](const Isa& isa) { return name_of(isa); });
    const auto* architecture =
        std::ranges::find(kAllArchitectures, name, [](Architecture each) { return name_of(each); });
    if (name == kNative) {
      has_native = true;
    } else if (one != kAllIsas.end()) {
      isas.push_back(*one);
    } else if (architecture != kAllArchitectures.end()) {
      isas.append_range(isas_of(*architecture));
    } else {
      refuse_isa_name(name);
    }
  }
}

void TargetRequest::apply_to(CompileOptions& options) const {
  options.takes_physical_cores = threads == 0;
  options.may_depend_on_host = has_native || options.tunes;
  const Int usual = options.tunes ? physical_cores() : kUsualThreads;
  const Int count = threads > 0 ? threads : usual;
  std::vector<Target> targets;
  for (const Isa& isa : kAllIsas) {
    const bool is_native = has_native && isa == host_isa();
    if (!is_native && !std::ranges::contains(isas, isa)) continue;
    const bool is_this_machine = is_native || (options.tunes && host_has(isa));
    targets.push_back(is_this_machine ? host_target(isa, count) : usual_target(isa, count));
  }
  if (options.tunes && std::ranges::none_of(targets, host_has, &Target::isa)) {
    fail(Cause::kWrongCpu,
         "--tune times kernels on this CPU, which has {} but not {}; leave out --tune or --isa",
         name_of(host_isa()), name_of(targets.front().isa));
  }
  // The best of x86 decides, so that adding AArch64 to a plan changes none of its results there.
  std::ranges::stable_partition(
      targets, [](const Target& target) { return target.isa.architecture != Architecture::kX86; });
  options.target = targets.back();
  options.lesser_targets.assign(targets.begin(), targets.end() - 1);
}

Isa isa_for_onednn(const CompileOptions& options) {
  if (!options.may_depend_on_host) return kAvx2Isa;
  return host_has(options.target.isa) ? options.target.isa : host_isa();
}

}  // namespace tfc
