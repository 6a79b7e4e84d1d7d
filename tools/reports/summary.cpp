#include "tools/reports/summary.hpp"

#include "kernels/machine/stored_target.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"
#include "tools/reports/onednn_usage.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

std::string cpu_text(const Isa& isa) {
  if (!isa.has(Feature::kAvx512)) return isa.has_vnni() ? "AVX-VNNI" : "AVX2";
  if (isa.has(Feature::kAvx512Bf16)) return "AVX-512 BF16";
  return isa.has_vnni() ? "AVX-512 VNNI" : "AVX-512";
}

}  // namespace

EntryFigures::EntryFigures(const Entry& entry) {
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    ++steps;
    merges += std::ssize(step->ops) - 1;
    reorders += step->reorder_reason.empty() ? 0 : 1;
  }
}

std::string summary_of(const Entry& entry) {
  std::vector<Row> ports;
  for (const auto& port : entry.inputs)
    ports.push_back({"  input", port->name, type_text(entry, *port)});
  for (const auto& port : entry.outputs)
    ports.push_back({"  output", port->name, type_text(entry, *port)});
  const EntryFigures figures(entry);
  return text("entry {}: {} steps, {} merges, {} reorders, arena {}\n{}", entry.name, figures.steps,
              figures.merges, figures.reorders, size_text(entry.arena_bytes), aligned(ports));
}

std::string needs_text(const StoredPlan& plan) {
  return text("planned for {} thread{}; needs a CPU with {}", plan.threads,
              plan.threads == 1 ? "" : "s", cpu_text(target_of(plan).isa));
}

std::string summary_of(const StoredPlan& plan, Int weight_bytes) {
  std::vector<Row> state;
  for (const auto& port : plan.state)
    state.push_back({"state", port->name, to_string(type_of(*port))});
  return text("weights {}; {}\n{}", size_text(weight_bytes), needs_text(plan), aligned(state));
}

std::string shipping_text(const StoredPlan& plan) {
  const Int steps = OnednnUsage(plan).steps;
  if (steps == 0) return "ship it with libruntime.so.1 alone\n";
  return text(
      "ship it with libruntime.so.1 and, for {} step{} on oneDNN, with {} and the folder "
      "tfc-onednn; --onednn never does without\n",
      steps, steps == 1 ? "" : "s", kOnednnLibrary);
}

}  // namespace tfc
