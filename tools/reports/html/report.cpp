#include "tools/reports/html/report.hpp"

#include "runtime/load/stored_step.hpp"
#include "support/failure.hpp"
#include "tools/reports/dataflow.hpp"
#include "tools/reports/html/page.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/step_text.hpp"
#include "tools/reports/summary.hpp"

namespace tfc {
namespace {

Json port_row(const Entry& entry, const Dataflow::Event& event) {
  const char* kind = event.port_space == Space::Input   ? "input"
                     : event.port_space == Space::State ? "state"
                                                        : "output";
  return {{"kind", kind},
          {"op", kind},
          {"nodes", Json::array({event.port->name})},
          {"writes", Json::array({type_text(entry, *event.port)})}};
}

Json step_row(const Entry& entry, const StoredStep& stored) {
  if (stored.control != Control::Kernel) {
    const char* kind = stored.control == Control::If ? "if" : "loop";
    return {{"kind", kind}, {"op", kind}, {"nodes", stored.nodes}};
  }
  return {{"kind", stored.reorder_reason.empty() ? "step" : "reorder"},
          {"op", UnpackedStep(entry, stored).step.name()},
          {"kernel", kernel_text(entry, stored)},
          {"precision", name_of(precision_of(entry, stored))},
          {"error", stored.error},
          {"nodes", stored.nodes},
          {"reads", tensor_texts(entry, stored, Role::kInput)},
          {"weights", tensor_texts(entry, stored, Role::kConstant)},
          {"writes", tensor_texts(entry, stored, Role::kOutput)},
          {"reason", stored.reorder_reason}};
}

Json rows_of(const Entry& entry, const Dataflow& flow, const Json& profile) {
  Json rows = Json::array();
  std::size_t timed = 0;
  for (const Dataflow::Event& event : flow.events) {
    Json& row = rows.emplace_back(event.step != nullptr ? step_row(entry, *event.step)
                                                        : port_row(entry, event));
    row["depth"] = event.depth;
    if (profile.is_null() || !row.contains("kernel")) continue;
    const Json& time = profile[timed++];
    row["ms"] = time["ms"];
    row["gflops"] = time["gflops"];
  }
  return rows;
}

Json regions_of(const Dataflow& flow) {
  Json regions = Json::array();
  for (const Dataflow::Region& region : flow.regions) {
    regions.push_back({{"inArena", region.space == Space::Arena},
                       {"offset", region.offset},
                       {"bytes", region.end - region.offset},
                       {"first", region.first},
                       {"last", region.last},
                       {"writers", region.writers},
                       {"readers", region.readers},
                       {"layout", region.layout}});
  }
  return regions;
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
                        const Json& profile) {
  const Dataflow flow = dataflow_of(contents.plan, entry);
  const Json data = {{"title", title},
                     {"entry", entry.name},
                     {"summary", summary_of(contents.plan, std::ssize(contents.weights))},
                     {"arenaBytes", entry.arena_bytes},
                     {"arenaLowerBoundBytes", entry.arena_lower_bound_bytes},
                     {"rows", rows_of(entry, flow, profile)},
                     {"regions", regions_of(flow)}};
  return text(kPage, kStyle, script_data(data), kScript);
}

}  // namespace tfc
