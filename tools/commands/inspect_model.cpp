#include <algorithm>
#include <ranges>

#include "compiler/frontends/frontend.hpp"
#include "support/failure.hpp"
#include "tools/commands/inspect.hpp"
#include "tools/messages/json.hpp"
#include "tools/reports/metadata.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

/// What the file does not say is null.
Json tensors_json(const std::vector<TensorDescription>& tensors) {
  Json all = Json::array();
  for (const auto& [name, dtype, shape, quantization] : tensors) {
    all.push_back({{"name", name},
                   {"dtype", dtype.empty() ? Json() : Json(dtype)},
                   {"shape", shape ? Json(*shape) : Json()}});
    if (quantization)
      all.back().update({{"scale", quantization->scale}, {"zero_point", quantization->zero_point}});
  }
  return all;
}

Json ports_json(const SignatureDescription& signature) {
  return {{"inputs", tensors_json(signature.inputs)}, {"outputs", tensors_json(signature.outputs)}};
}

/// Why `tfc compile` would refuse the model. Null if it would not.
Json refusal_of(const SourceModel& model, const ImportRequest& request) {
  try {
    model.import({request});
    return nullptr;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

/// Its inputs and outputs are the default signature's, or else the graph's own.
Json model_json(const SourceModel& model) {
  const ModelDescription description = model.describe();
  const Json refusal = refusal_of(model, {});
  Json signatures = Json::object();
  for (const auto& [key, signature] : description.signatures) {
    signatures[key] = ports_json(signature);
    signatures[key]["refusal"] =
        key == description.default_signature ? refusal : refusal_of(model, {.signature = key});
    if (signature.arguments) signatures[key]["arguments"] = *signature.arguments;
  }
  Json report =
      signatures.value(description.default_signature, ports_json(description.likely_ports));
  report["refusal"] = refusal;
  report["signatures"] = signatures;
  report["ops"] = report["unsupported"] = Json::object();
  for (const auto& [name, op] : description.ops) {
    report["ops"][name] = op.nodes.size();
    if (!op.is_supported) report["unsupported"][name] = op.nodes;
  }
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
      if (tensor.contains("scale"))
        rows.back().push_back(quantization_text(tensor["scale"], tensor["zero_point"]));
    }
  }
  return aligned(rows);
}

}  // namespace

void inspect_model(const InspectArguments& arguments) {
  const std::string& path = arguments.run.plan;
  const std::vector<std::string> members = bundled_models(path);
  if (members.size() > 1 && arguments.choice.member.empty()) {
    if (arguments.as_json) return print_json({{"members", members}});
    std::cout << text("a bundle of {} models; choose one:\n  --member {}\n", members.size(),
                      join(members, "\n  --member "));
    return;
  }
  Json report = model_json(*open_model(path, arguments.choice));
  const std::optional<ModelMetadata> metadata = metadata_of(path, arguments.choice);
  if (!members.empty()) report["members"] = members;
  if (metadata) report["metadata"] = metadata_json(*metadata);
  if (arguments.as_json) return print_json(report);
  if (!members.empty()) std::cout << text("a bundle of {}\n", join(members));
  if (report["signatures"].empty()) std::cout << ports_text(report, "likely ");
  for (const auto& [key, signature] : report["signatures"].items()) {
    std::cout << "signature " << key;
    if (signature.contains("arguments"))
      std::cout << text(", traced with ({})", signature["arguments"].get<std::string>());
    std::cout << '\n' << ports_text(signature, "  ");
  }
  if (metadata) std::cout << metadata_text(*metadata);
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
