#include "tools/reports/summary.hpp"

#include <algorithm>

#include "kernels/machine/stored_target.hpp"
#include "kernels/onednn/library.hpp"
#include "support/failure.hpp"
#include "tools/reports/onednn_usage.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/sized_step.hpp"

namespace tfc {
namespace {

std::string cpu_text(const Isa& isa) {
  if (!isa.has(Feature::kAvx512)) return isa.has_vnni() ? "AVX-VNNI" : "AVX2";
  if (isa.has(Feature::kAvx512Bf16)) return "AVX-512 BF16";
  return isa.has_vnni() ? "AVX-512 VNNI" : "AVX-512";
}

std::string tensor_text(const Tensor& tensor, const std::string& shape) {
  return tensor.shape().empty() ? "scalar"
                                : shape + " " + layout_name(tensor.shape(), tensor.layout);
}

}  // namespace

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (Row row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) row[i].resize(widths[i], ' ');
    lines += join(row, "  ") + "\n";
  }
  return lines;
}

std::string size_text(Int bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? text("{:.1f} kB", size / 1e3) : text("{:.1f} MB", size / 1e6);
}

std::string kernel_text(const StoredStep& step) {
  return step.detail.empty() ? step.kernel : step.kernel + " " + step.detail;
}

std::string kernel_text(const Entry& entry, const StoredStep& step) {
  const Precision precision = precision_of(entry, step);
  return precision == Precision::kFloat32 ? kernel_text(step)
                                          : text("{} {}", kernel_text(step), name_of(precision));
}

std::string nodes_text(const StoredStep& step) {
  if (step.nodes.empty()) return {};
  return step.nodes.size() == 1 ? step.nodes[0]
                                : text("{} and {} more", step.nodes.back(), step.nodes.size() - 1);
}

std::vector<std::string> tensor_texts(const Step& step, Role role) {
  std::vector<std::string> texts;
  for (const Int index : step.with_role(role))
    texts.push_back(tensor_text(step.tensors[index], to_string(step.tensors[index].shape())));
  return texts;
}

std::vector<std::string> tensor_texts(const Entry& entry, const StoredStep& stored, Role role) {
  const Step tagged = UnpackedStep(entry, stored).step;
  const Step step = greatest_step(entry, stored);
  std::vector<std::string> texts;
  for (const Int index : step.with_role(role))
    texts.push_back(tensor_text(step.tensors[index],
                                to_string(ShapeBounds(entry, tagged.tensors[index].shape()))));
  return texts;
}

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

std::string summary_of(const StoredPlan& plan, Int weight_bytes) {
  std::vector<Row> state;
  for (const auto& port : plan.state)
    state.push_back({"state", port->name, to_string(type_of(*port))});
  return text("weights {}; planned for {} thread{}; needs a CPU with {}\n", size_text(weight_bytes),
              plan.threads, plan.threads == 1 ? "" : "s", cpu_text(target_of(plan).isa)) +
         aligned(state);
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
