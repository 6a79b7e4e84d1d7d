#include "tools/reports/listing.hpp"

#include "kernels/machine/stored_target.hpp"
#include "runtime/run/bindings.hpp"
#include "support/failure.hpp"
#include "tools/reports/layer_names.hpp"
#include "tools/reports/onednn_usage.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/sized_step.hpp"
#include "tools/reports/step_text.hpp"
#include "tools/reports/summary.hpp"
#include "tools/reports/table.hpp"
#include "tools/reports/variants.hpp"

namespace tfc {
namespace {

Json stored_ports_json(const Entry& entry, const Ports& ports) {
  Json all = Json::array();
  for (const auto& port : ports) {
    const ShapeBounds bounds(entry, port->shape);
    all.push_back({{"name", port->name}, {"dtype", name_of(port->dtype)}, {"shape", bounds.most}});
    if (has_tags(port->shape)) all.back()["least_shape"] = bounds.least;
    if (port->string_bytes > 0) all.back()["string_bytes"] = port->string_bytes;
    if (port->time_axis >= 0) {
      all.back().update({{"time_axis", port->time_axis},
                         {"rate", port->rate},
                         {"delay", port->delay},
                         {"tail", port->tail},
                         {"window", port->window}});
    }
    if (port->scale != 0)
      all.back().update({{"scale", port->scale}, {"zero_point", port->zero_point}});
  }
  return all;
}

Int loop_count(const std::vector<std::unique_ptr<StoredStep>>& steps) {
  Int count = 0;
  for (const auto& step : steps)
    count += (step->control == Control::Loop ? 1 : 0) + loop_count(step->body);
  return count;
}

/// The bytes that the step copies into another layout in each run.
Int converted_bytes(const Instruction& instruction, const Step& step) {
  const bool is_reorder = !instruction.step->reorder_reason.empty();
  return is_reorder ? step.tensors[step.result()].type.bytes()
                    : instruction.routine.converted_bytes;
}

std::vector<Row> step_rows(const LoadedEntry& loaded) {
  std::vector<Row> rows = {{"op", "kernel", "reads", "writes", "converts", "layers"}};
  const LayerNames layers(*loaded.entry);
  // The last instruction of each body that has begun.
  Ints body_ends;
  for (Int index = 0; index < std::ssize(loaded.instructions); ++index) {
    const Instruction& instruction = loaded.instructions[index];
    std::erase_if(body_ends, [&](Int end) { return end < index; });
    const std::string indent(2 * body_ends.size(), ' ');
    const StoredStep& stored = *instruction.step;
    if (instruction.kind == Instruction::Kind::kSkipIfFalse) {
      rows.push_back({indent + (stored.control == Control::If ? "if" : "loop"), "", "", "", "",
                      layers.text_of(stored)});
      body_ends.push_back(index + instruction.distance);
    }
    if (stored.control != Control::Kernel) continue;
    const Step step = greatest_step(*loaded.entry, stored);
    const Int converted = converted_bytes(instruction, step);
    rows.push_back({indent + step.name(), kernel_text(*loaded.entry, stored),
                    join(tensor_texts(*loaded.entry, stored, Role::kInput)),
                    join(tensor_texts(*loaded.entry, stored, Role::kOutput)),
                    converted > 0 ? size_text(converted) : "",
                    stored.reorder_reason.empty() ? layers.text_of(stored)
                                                  : "reorder: " + stored.reorder_reason});
  }
  return rows;
}

}  // namespace

Json plan_json(const PlanContents& contents, const LoadedEntry& loaded) {
  const Entry& entry = *loaded.entry;
  const LayerNames layers(entry);
  Json steps = Json::array();
  for (const Instruction& instruction : loaded.instructions) {
    if (instruction.step->control != Control::Kernel) continue;
    const StoredStep* stored = instruction.step;
    const Step step = greatest_step(entry, *stored);
    steps.push_back({{"op", step.name()},
                     {"kernel", stored->kernel},
                     {"detail", stored->detail},
                     {"precision", name_of(precision_of(entry, *stored))},
                     {"error", stored->error},
                     {"nodes", stored->nodes},
                     {"layers", layers.of(*stored)},
                     {"inputs", tensor_texts(entry, *stored, Role::kInput)},
                     {"outputs", tensor_texts(entry, *stored, Role::kOutput)},
                     {"threads", instruction.routine.threads},
                     {"scratch_bytes", instruction.routine.scratch_bytes},
                     {"converted_bytes", converted_bytes(instruction, step)}});
    if (!stored->reorder_reason.empty()) steps.back()["reorder_reason"] = stored->reorder_reason;
  }
  const StoredPlan& plan = contents.plan;
  const std::vector<StoredPlan> variants = read_variants(contents);
  const OnednnUsage onednn(variants);
  Json entries = Json::array();
  for (const auto& other : plan.entries) entries.push_back(other->name);
  return {{"compiler_version", plan.compiler_version},
          {"content_hash", text("{:016x}", contents.content_hash)},
          {"isa", name_of(target_of(variants.front()).isa)},
          {"variant", variant_name(plan)},
          {"variants", variants_json(variants, entry.name)},
          {"features", plan.features},
          {"threads", plan.threads},
          {"takes_physical_cores", plan.takes_physical_cores},
          {"entries", entries},
          {"entry", entry.name},
          {"inputs", stored_ports_json(entry, entry.inputs)},
          {"outputs", stored_ports_json(entry, entry.outputs)},
          {"state", stored_ports_json(entry, plan.state)},
          {"independent_rows", entry.has_independent_rows},
          {"steps", steps},
          {"loops", loop_count(entry.steps)},
          {"reorders", EntryFigures(entry).reorders},
          {"arena_bytes", entry.arena_bytes},
          {"arena_lower_bound_bytes", entry.arena_lower_bound_bytes},
          {"scratch_bytes", loaded.scratch_bytes},
          {"heap_bytes", entry.heap_bytes},
          {"weight_bytes", contents.weights.size()},
          {"onednn_primitives", onednn.primitives},
          {"onednn_workload", onednn.workload}};
}

std::string plan_text(const PlanContents& contents, const LoadedEntry& loaded) {
  std::string lines = aligned(step_rows(loaded)) + '\n';
  const std::vector<StoredPlan> variants = read_variants(contents);
  lines += variants_text(variants, loaded.entry->name, contents.plan);
  for (const auto& each : contents.plan.entries) lines += summary_of(*each);
  const OnednnUsage onednn(variants);
  lines += summary_of(variants, std::ssize(contents.weights));
  lines += text("scratch {} beside the arena of entry {}\n", size_text(loaded.scratch_bytes),
                loaded.entry->name);
  lines += text("compiled by tfc {}; content hash {:016x}\n", contents.plan.compiler_version,
                contents.content_hash);
  lines += onednn.primitives.empty() ? "oneDNN primitives: none\n"
                                     : text("oneDNN primitives: {}; workload {}\n",
                                            join(onednn.primitives), onednn.workload);
  return lines + shipping_text(variants);
}

}  // namespace tfc
