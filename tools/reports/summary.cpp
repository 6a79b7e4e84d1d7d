#include "tools/reports/summary.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/machine/stored_target.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"
#include "tools/reports/onednn_usage.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

std::string cpu_text(const Isa& isa) {
  if (isa.has(Feature::kI8mm)) return "NEON's i8mm";
  if (isa.has(Feature::kNeon)) return isa.has(Feature::kDotProd) ? "NEON's dot products" : "NEON";
  if (!isa.has(Feature::kAvx512)) return isa.has_vnni() ? "AVX-VNNI" : "AVX2";
  if (isa.has(Feature::kAddPipes)) return "AVX-512 on Zen 5";
  if (isa.has(Feature::kAvx512Bf16)) return "AVX-512 BF16";
  return isa.has_vnni() ? "AVX-512 VNNI" : "AVX-512";
}

std::string threads_text(const StoredPlan& plan) {
  if (plan.threads == 1) return "planned for 1 thread";
  if (!plan.takes_physical_cores) return text("planned for {} threads", plan.threads);
  return plan.threads < kMaxThreads ? text("planned for up to {} cores", plan.threads)
                                    : "planned for any number of cores";
}

std::string timing_text(const Entry& entry, const Port& port) {
  const std::string axis = text("time on axis {}", port.time_axis);
  const auto is_port = [&](const auto& input) { return input.get() == &port; };
  if (std::ranges::any_of(entry.inputs, is_port)) {
    return axis + (port.rate > 1 ? text(", in multiples of {}", port.rate) : "") +
           (port.window > 0 ? text(", window {}", port.window) : "");
  }
  const Port& input = *first_streamed_input(entry);
  const Int common = std::gcd(port.rate, input.rate);
  return text("{}, rate {} for {} of '{}', delay {}, tail {}", axis, port.rate / common,
              input.rate / common, input.name, port.delay, port.tail);
}

std::string flush_text(const Entry& entry) {
  if (entry.flush_granules == 0) return "";
  return text("  after the end of a signal, {} more items flush it\n",
              entry.flush_granules * first_streamed_input(entry)->rate);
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
  const auto add = [&](const char* kind, const Port& port) {
    ports.push_back({kind, port.name, type_text(entry, port)});
    if (port.scale != 0) ports.back().push_back(quantization_text(port.scale, port.zero_point));
    if (port.time_axis >= 0) ports.back().push_back(timing_text(entry, port));
    if (port.string_bytes > 0) ports.back().push_back(string_limit_text(port));
  };
  for (const auto& port : entry.inputs) add("  input", *port);
  for (const auto& port : entry.outputs) add("  output", *port);
  const EntryFigures figures(entry);
  return text("entry {}: {} steps, {} merges, {} reorders, arena {}{}\n{}", entry.name,
              figures.steps, figures.merges, figures.reorders, size_text(entry.arena_bytes),
              entry.heap_bytes > 0 ? ", heap of strings " + size_text(entry.heap_bytes) : "",
              aligned(ports) + flush_text(entry));
}

std::string string_limit_text(const Port& port) {
  return port.string_bytes > 0 ? text("at most {} bytes each", port.string_bytes) : "";
}

std::string needs_text(Variants variants) {
  std::vector<std::string> needs;
  const StoredPlan* best = &variants.front();
  for (const Architecture architecture : kAllArchitectures) {
    std::vector<std::string> cpus;
    for (const StoredPlan& variant : variants) {
      const Isa isa = target_of(variant).isa;
      if (variant.target->is_for_one_thread || isa.architecture != architecture) continue;
      cpus.push_back(cpu_text(isa));
      if (needs.empty()) best = &variant;
    }
    if (cpus.empty()) continue;
    needs.push_back(text("a CPU with {}{}{}", cpus[0], cpus.size() > 1 ? ", and also uses " : "",
                         join(std::span(cpus).subspan(1))));
  }
  return text("{}; needs {}", threads_text(*best), join(needs, "; or "));
}

std::string summary_of(Variants variants, Int weight_bytes) {
  std::vector<Row> state;
  Int stream_bytes = 0;
  for (const auto& port : variants.front().state) {
    if (is_of_a_stream(variants.front(), *port)) {
      stream_bytes += type_of(*port).bytes();
    } else {
      state.push_back({"state", port->name, to_string(type_of(*port))});
    }
  }
  if (stream_bytes > 0) state.push_back({"state", "of the stream", size_text(stream_bytes)});
  return text("weights {}; {}\n{}", size_text(weight_bytes), needs_text(variants), aligned(state));
}

std::string shipping_text(Variants variants) {
  const Int steps = OnednnUsage(variants).steps;
  if (steps == 0) return "ship it with libruntime.so.1 alone\n";
  return text(
      "ship it with libruntime.so.1 and, for {} step{} on oneDNN, with {} and the folder "
      "tfc-onednn; --onednn never does without\n",
      steps, steps == 1 ? "" : "s", kOnednnLibrary);
}

}  // namespace tfc
