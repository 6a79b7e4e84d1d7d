#include "tools/reports/html/report.hpp"

#include "runtime/load/stored_step.hpp"
#include "support/failure.hpp"
#include "tools/reports/dataflow.hpp"
#include "tools/reports/html/page.hpp"
#include "tools/reports/layer_names.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/step_text.hpp"
#include "tools/reports/summary.hpp"
#include "tools/reports/variants.hpp"

namespace tfc {
namespace {

Json port_row(const Entry& entry, const Dataflow::Event& event) {
  const char* kind = event.port_space == Space::Input ? "input" : "output";
  const std::string limit = string_limit_text(*event.port);
  return {{"kind", kind},
          {"op", kind},
          {"label", event.port->name},
          {"writes",
           Json::array({type_text(entry, *event.port) + (limit.empty() ? "" : ", " + limit)})}};
}

Json step_row(const Entry& entry, const StoredStep& stored, const LayerNames& layers) {
  Json row = {
      {"label", layers.text_of(stored)}, {"layers", layers.of(stored)}, {"nodes", stored.nodes}};
  if (stored.control != Control::Kernel) {
    const char* kind = stored.control == Control::If ? "if" : "loop";
    row.update({{"kind", kind}, {"op", kind}});
    return row;
  }
  row.update({{"kind", stored.reorder_reason.empty() ? "step" : "reorder"},
              {"op", UnpackedStep(entry, stored).step.name()},
              {"mainOp", main_op(stored)},
              {"kernel", kernel_text(entry, stored)},
              {"precision", name_of(precision_of(entry, stored))},
              {"error", stored.error},
              {"reads", tensor_texts(entry, stored, Role::kInput)},
              {"weights", tensor_texts(entry, stored, Role::kConstant)},
              {"writes", tensor_texts(entry, stored, Role::kOutput)},
              {"reason", stored.reorder_reason}});
  return row;
}

Json rows_of(const Entry& entry, const Dataflow& flow, const std::vector<StepTime>& times) {
  const LayerNames layers(entry);
  Json rows = Json::array();
  std::size_t timed = 0;
  for (const Dataflow::Event& event : flow.events) {
    Json& row = rows.emplace_back(event.step != nullptr ? step_row(entry, *event.step, layers)
                                                        : port_row(entry, event));
    row["depth"] = event.depth;
    row["state"] = event.state;
    if (times.empty() || !row.contains("kernel")) continue;
    const StepTime& time = times[timed++];
    row["ms"] = time.ms;
    row["gflops"] = time.gflops();
    row["profiledReads"] = tensor_texts(time.step, Role::kInput);
    row["profiledWrites"] = tensor_texts(time.step, Role::kOutput);
  }
  return rows;
}

Json state_of(const StoredPlan& plan) {
  Json state = Json::array();
  for (const auto& port : plan.state) {
    const Type type = type_of(*port);
    state.push_back({{"name", port->name}, {"type", to_string(type)}, {"bytes", type.bytes()}});
  }
  return state;
}

Json live_ranges_of(const Dataflow& flow) {
  Json ranges = Json::array();
  for (const Dataflow::LiveRange& range : flow.ranges) {
    ranges.push_back({{"inArena", range.space == Space::Arena},
                      {"offset", range.offset},
                      {"bytes", range.end - range.offset},
                      {"first", range.first},
                      {"last", range.last},
                      {"writers", range.writers},
                      {"readers", range.readers},
                      {"layout", range.layout}});
  }
  return ranges;
}

/// Without a "<", no name can end the script element that holds it.
std::string script_data(const Json& value) {
  std::string data;
  for (const char character : json_text(value))
    data += character == '<' ? "\\u003c" : std::string(1, character);
  return data;
}

}  // namespace

std::string html_report(const std::string& title, const PlanContents& contents, const Entry& entry,
                        const Profile* profile) {
  const std::vector<StepTime> times = profile != nullptr ? profile->steps : std::vector<StepTime>();
  const Dataflow flow = dataflow_of(contents.plan, entry);
  const std::vector<StoredPlan> variants = read_variants(contents);
  const Json data = {{"title", title},
                     {"entry", entry.name},
                     {"needs", needs_text(variants)},
                     {"variant", variant_name(contents.plan)},
                     {"variants", variants_json(variants, entry.name)},
                     {"weightBytes", contents.weights.size()},
                     {"state", state_of(contents.plan)},
                     {"profiledShapes", profile != nullptr ? input_shapes_text(*profile) : ""},
                     {"totals", totals_by_op(entry, times)},
                     {"arenaBytes", entry.arena_bytes},
                     {"arenaLowerBoundBytes", entry.arena_lower_bound_bytes},
                     {"heapBytes", entry.heap_bytes},
                     {"rows", rows_of(entry, flow, times)},
                     {"ranges", live_ranges_of(flow)}};
  return text(kPage, kStyle, script_data(data), kScript);
}

}  // namespace tfc
