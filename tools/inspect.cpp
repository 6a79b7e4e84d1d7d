#include <algorithm>
#include <ranges>

#include "compiler/import/op_table.hpp"
#include "runtime/stored_step.hpp"
#include "runtime/validation.hpp"
#include "tools/commands.hpp"
#include "tools/json.hpp"
#include "tools/report.hpp"

namespace tfc {
namespace {

Json ports_json(const std::vector<std::unique_ptr<Port>>& ports) {
  Json all = Json::array();
  for (const auto& port : ports)
    all.push_back({{"name", port->name}, {"dtype", name_of(port->dtype)}, {"shape", port->shape}});
  return all;
}

Json plan_json(const PlanContents& contents, const Entry& entry) {
  Json steps = Json::array();
  for (const StoredStep* stored : kernel_steps(entry.steps)) {
    const Step step = UnpackedStep(entry, *stored).step;
    steps.push_back({{"op", step.name()},
                     {"kernel", stored->kernel},
                     {"detail", stored->detail},
                     {"nodes", stored->nodes},
                     {"inputs", tensor_texts(step, Role::kInput)},
                     {"outputs", tensor_texts(step, Role::kOutput)}});
    if (!stored->reorder_reason.empty()) steps.back()["reorder_reason"] = stored->reorder_reason;
  }
  const StoredPlan& plan = contents.plan;
  Json entries = Json::array();
  for (const auto& other : plan.entries) entries.push_back(other->name);
  return {{"compiler_version", plan.compiler_version},
          {"isa", plan.isa == schema::Isa::Avx512 ? "avx512" : "avx2"},
          {"threads", plan.threads},
          {"entries", entries},
          {"entry", entry.name},
          {"inputs", ports_json(entry.inputs)},
          {"outputs", ports_json(entry.outputs)},
          {"steps", steps},
          {"reorders", EntryFigures(entry).reorders},
          {"arena_bytes", entry.arena_bytes},
          {"arena_lower_bound_bytes", entry.arena_lower_bound_bytes},
          {"weight_bytes", contents.weights.size()}};
}

void add_step_rows(const Entry& entry, const std::vector<std::unique_ptr<StoredStep>>& steps,
                   const std::string& indent, std::vector<Row>& rows) {
  for (const auto& stored : steps) {
    if (stored->control == Control::If) {
      rows.push_back({indent + "if"});
      add_step_rows(entry, stored->body, indent + "  ", rows);
      continue;
    }
    const Step step = UnpackedStep(entry, *stored).step;
    rows.push_back({indent + step.name(), kernel_text(*stored),
                    join(tensor_texts(step, Role::kInput)), join(tensor_texts(step, Role::kOutput)),
                    stored->reorder_reason.empty() ? nodes_text(*stored)
                                                   : "reorder: " + stored->reorder_reason});
  }
}

void inspect_plan(const InspectArguments& arguments, Bytes file) {
  const PlanContents contents = read_plan_file(file);
  validate(contents.plan, std::ssize(contents.weights));
  const Entry& entry = find_entry(contents.plan, arguments.entry);
  if (arguments.as_json) return print_json(plan_json(contents, entry));
  std::vector<Row> rows = {{"op", "kernel", "reads", "writes", "nodes"}};
  add_step_rows(entry, entry.steps, "", rows);
  std::cout << aligned(rows) << '\n';
  for (const auto& each : contents.plan.entries) std::cout << summary_of(*each);
  std::cout << summary_of(contents.plan, std::ssize(contents.weights));
}

/// What the file says of a tensor. What it does not say is null.
Json tensor_json(const tf::Model& model, tf::TensorRef tensor) {
  Json described = {{"name", model.name_of(tensor)}, {"dtype", nullptr}, {"shape", nullptr}};
  if (const auto type = tf::declared_dtype(model, tensor))
    described["dtype"] = type->dtype ? name_of(*type->dtype) : type->name;
  if (const auto shape = tf::declared_shape(model, tensor)) described["shape"] = *shape;
  return described;
}

Json model_json(const tf::Model& model) {
  Json report = {{"inputs", Json::array()},
                 {"outputs", Json::array()},
                 {"ops", Json::object()},
                 {"unsupported", Json::object()}};
  std::map<std::string, std::vector<std::string>> nodes_by_op;
  for (const auto& [number, node] : std::views::enumerate(model.nodes)) {
    nodes_by_op[node.op].push_back(node.name);
    if (node.op.starts_with("Placeholder"))
      report["inputs"].push_back(tensor_json(model, {.node = number}));
  }
  for (const tf::TensorRef output : model.likely_outputs())
    report["outputs"].push_back(tensor_json(model, output));
  for (const auto& [op, names] : nodes_by_op) {
    report["ops"][op] = names.size();
    if (tf::find_op(op) == nullptr) report["unsupported"][op] = names;
  }
  return report;
}

void inspect_model(const InspectArguments& arguments) {
  const Json report = model_json(tf::read_model(arguments.path));
  if (arguments.as_json) return print_json(report);
  std::vector<Row> rows;
  for (const std::string kind : {"input", "output"}) {
    for (const Json& tensor : report[kind + "s"]) {
      rows.push_back({"likely " + kind, tensor["name"],
                      tensor["dtype"].is_null() ? "" : tensor["dtype"].get<std::string>(),
                      tensor["shape"].is_null() ? "shape not recorded"
                                                : to_string(tensor["shape"].get<Shape>())});
    }
  }
  std::cout << aligned(rows) << '\n';
  rows = {{"op", "nodes"}};
  for (const auto& [op, count] : report["ops"].items()) {
    rows.push_back({op, count.dump()});
    if (report["unsupported"].contains(op))
      rows.back().push_back(
          text("not supported, as in '{}'", report["unsupported"][op][0].get<std::string>()));
  }
  std::cout << aligned(rows);
}

}  // namespace

void inspect_command(const InspectArguments& arguments) {
  if (const MappedFile file(arguments.path); is_plan_file(file.bytes())) {
    in_context([&] { return arguments.path; }, [&] { inspect_plan(arguments, file.bytes()); });
  } else {
    inspect_model(arguments);
  }
}

}  // namespace tfc
