#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/frontends/tensorflow/entry/ports.hpp"
#include "support/failure.hpp"
#include "tools/commands/inspect.hpp"
#include "tools/messages/json.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

/// What the file does not say is null.
Json tensor_json(const tf::Model& model, const std::string& name, tf::TensorRef tensor,
                 const tf::PartialShape& shape) {
  Json described = {{"name", name}, {"dtype", nullptr}, {"shape", nullptr}};
  if (const auto type = tf::declared_dtype(model, tensor))
    described["dtype"] = type->dtype ? name_of(*type->dtype) : type->name;
  if (shape) described["shape"] = *shape;
  return described;
}

Json tensors_json(const tf::Model& model, const std::vector<tf::TensorRef>& tensors) {
  Json all = Json::array();
  for (const tf::TensorRef tensor : tensors)
    all.push_back(
        tensor_json(model, model.name_of(tensor), tensor, tf::declared_shape(model, tensor)));
  return all;
}

Json ports_json(const tf::Model& model, const std::vector<tf::SignaturePort>& ports) {
  Json all = Json::array();
  for (const auto& [key, tensor, shape] : ports) {
    all.push_back(tensor.empty()
                      ? Json{{"name", key}, {"dtype", "sparse or ragged"}, {"shape", nullptr}}
                      : tensor_json(model, key, model.find_written(tensor), shape));
  }
  return all;
}

std::vector<tf::TensorRef> placeholders_of(const tf::Model& model) {
  std::vector<tf::TensorRef> placeholders;
  for (const auto& [number, node] : std::views::enumerate(model.nodes)) {
    if (node.is_top_level && node.op.starts_with("Placeholder"))
      placeholders.push_back({.node = number});
  }
  return placeholders;
}

/// With signatures, what they depend on: a SavedModel also has ops that save and restore it.
std::vector<bool> nodes_in_use(const tf::Model& model) {
  std::vector<bool> is_used(model.nodes.size(), model.signatures.empty());
  Ints pending;
  for (const tf::Signature& signature : std::views::values(model.signatures)) {
    for (const tf::SignaturePort& port : signature.outputs) {
      if (port.tensor.empty()) continue;
      pending.insert(pending.end(),
                     {model.find_written(port.tensor).node, model.find_tensor(port.tensor).node});
    }
  }
  while (!pending.empty()) {
    const Int number = pending.back();
    pending.pop_back();
    if (is_used[number]) continue;
    is_used[number] = true;
    for (const tf::TensorRef input : model.nodes[number].inputs) pending.push_back(input.node);
    pending.append_range(model.nodes[number].control_inputs);
  }
  return is_used;
}

void add_ops(const tf::Model& model, Json& report) {
  std::map<std::string, std::vector<std::string>> nodes_by_op;
  for (const auto& [node, is_used] : std::views::zip(model.nodes, nodes_in_use(model))) {
    if (is_used && !node.stand_ins) nodes_by_op[node.op].push_back(node.name);
  }
  report["ops"] = report["unsupported"] = Json::object();
  for (const auto& [op, names] : nodes_by_op) {
    report["ops"][op] = names.size();
    if (tf::find_op(op) == nullptr) report["unsupported"][op] = names;
  }
}

/// Why `tfc compile` would refuse it. Null if it would not.
Json refusal_of(const tf::Model& model, const tf::ImportRequest& request) {
  try {
    tf::import_graph(model, request);
    return nullptr;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

/// Its inputs and outputs are the default signature's, or else the graph's own.
Json model_json(const tf::Model& model) {
  Json signatures = Json::object();
  for (const auto& [key, signature] : model.signatures) {
    signatures[key] = {
        {"inputs", ports_json(model, signature.inputs)},
        {"outputs", ports_json(model, signature.outputs)},
        {"refusal",
         key == tf::default_signature(model) ? Json() : refusal_of(model, {.signature = key})}};
    if (signature.arguments) signatures[key]["arguments"] = *signature.arguments;
  }
  Json report = {{"inputs", Json::array()}, {"outputs", Json::array()}};
  if (signatures.empty()) {
    report["inputs"] = tensors_json(model, placeholders_of(model));
    report["outputs"] = tensors_json(model, model.likely_outputs());
  } else {
    report = signatures.value(tf::default_signature(model), report);
  }
  report["refusal"] = refusal_of(model, {});
  if (signatures.contains(tf::default_signature(model)))
    signatures[tf::default_signature(model)]["refusal"] = report["refusal"];
  report["signatures"] = signatures;
  add_ops(model, report);
  return report;
}

std::string ports_text(const Json& ports, const std::string& prefix) {
  std::vector<Row> rows;
  for (const std::string kind : {"input", "output"}) {
    for (const Json& tensor : ports[kind + "s"]) {
      rows.push_back({prefix + kind, tensor["name"],
                      tensor["dtype"].is_null() ? "" : tensor["dtype"].get<std::string>(),
                      tensor["shape"].is_null() ? "shape not recorded"
                                                : to_string(tensor["shape"].get<Shape>())});
    }
  }
  return aligned(rows);
}

}  // namespace

void inspect_model(const InspectArguments& arguments) {
  const Json report = model_json(tf::read_model(arguments.run.plan, arguments.tags));
  if (arguments.as_json) return print_json(report);
  if (report["signatures"].empty()) std::cout << ports_text(report, "likely ");
  for (const auto& [key, signature] : report["signatures"].items()) {
    std::cout << "signature " << key;
    if (signature.contains("arguments"))
      std::cout << text(", traced with ({})", signature["arguments"].get<std::string>());
    std::cout << '\n' << ports_text(signature, "  ");
  }
  std::vector<Row> rows = {{"op", "nodes"}};
  for (const auto& [op, count] : report["ops"].items()) {
    rows.push_back({op, count.dump()});
    if (report["unsupported"].contains(op)) {
      rows.back().push_back(
          text("not supported, as in '{}'", report["unsupported"][op][0].get<std::string>()));
    }
  }
  std::cout << '\n' << aligned(rows);
  if (!report["refusal"].is_null())
    std::cout << "\nWith no flags, tfc compile refuses it: " << report["refusal"].get<std::string>()
              << '\n';
  for (const auto& [key, signature] : report["signatures"].items()) {
    if (signature["refusal"].is_null() || signature["refusal"] == report["refusal"]) continue;
    std::cout << text("\nWith --signature {}, tfc compile refuses it: {}\n", key,
                      signature["refusal"].get<std::string>());
  }
}

}  // namespace tfc
