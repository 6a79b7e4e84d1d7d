// TensorFlow loads a SavedModel by restoring its variables and then running its init op. What those
// leave is the value that each variable and table starts with.

#include "compiler/frontends/tensorflow/files/saved_model.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/frontends/tensorflow/control/initialization.hpp"
#include "compiler/frontends/tensorflow/files/assets.hpp"
#include "compiler/frontends/tensorflow/files/composites.hpp"
#include "compiler/frontends/tensorflow/files/flattening.hpp"
#include "compiler/frontends/tensorflow/files/saved_variables.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";

const proto::MetaGraphDef& graph_with(const proto::SavedModel& saved,
                                      const std::vector<std::string>& tags) {
  if (tags.empty() && saved.meta_graphs_size() == 1) return saved.meta_graphs(0);
  std::map<std::set<std::string>, const proto::MetaGraphDef*> graphs;
  for (const proto::MetaGraphDef& graph : saved.meta_graphs())
    graphs.emplace(std::set<std::string>(std::from_range, graph.meta_info_def().tags()), &graph);
  std::set<std::string> wanted(std::from_range, tags);
  wanted.erase("");
  if (tags.empty() && (graphs.contains({"serve"}) || !graphs.contains({}))) wanted = {"serve"};
  if (graphs.contains(wanted)) return *graphs.at(wanted);
  const auto written = [](const std::set<std::string>& some) {
    return some.empty() ? "\"\"" : join(some, ",");
  };
  fail("it has no graph with the tags {}; choose one with --tags {}", written(wanted),
       join(std::views::keys(graphs) | std::views::transform(written), " or --tags "));
}

std::vector<SignaturePort> ports_of(
    const google::protobuf::RepeatedPtrField<proto::SignatureDef::Port>& stored) {
  std::map<std::string, std::vector<SignaturePort>> ports;
  for (const auto& port : stored) ports[port.key()] = ports_for(port.key(), port.value());
  return {std::from_range, std::views::values(ports) | std::views::join};
}

/// The ops that TensorFlow's loader runs after the restore op, or else those that fill the tables.
std::vector<TensorRef> init_ops(const Model& model, const proto::MetaGraphDef& graph) {
  std::vector<TensorRef> ops;
  for (const auto& signature : graph.signature_def()) {
    if (signature.key() != kInitSignature) continue;
    for (const auto& port : signature.value().outputs())
      ops.push_back(model.find_written(port.value().name()));
  }
  for (const std::string_view key :
       {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    const auto found =
        std::ranges::find(graph.collection_def(), key, &proto::MetaGraphDef::Collection::key);
    if (!ops.empty() || found == graph.collection_def().end()) continue;
    for (const std::string& name : found->value().node_list().value())
      ops.push_back(model.find_written(name));
  }
  return ops;
}

void load(Model& model, const proto::MetaGraphDef& graph, const ObjectGraph& objects,
          const std::filesystem::path& folder) {
  const std::filesystem::path index = folder / "variables/variables.index";
  const bool has_checkpoint = std::filesystem::exists(index);
  if (has_checkpoint)
    run_init_ops(model, restore_variables(model, graph, objects, index.parent_path()));
  read_assets(model, graph, folder / "assets");
  run_init_ops(model, init_ops(model, graph));
  for (NodeDef& node : model.nodes) {
    if (variable_name(node).empty() || !node.inputs.empty() || !node.fault.empty()) continue;
    node.fault =
        has_checkpoint || has_role(node, kTable)
            ? "the SavedModel has no value for this; initialize it before saving"
            : text("its value is in {}, which is missing; copy the whole SavedModel folder",
                   index.string());
  }
}

}  // namespace

Model open_saved_model(const std::shared_ptr<const proto::SavedModel>& saved,
                       const std::filesystem::path& folder, const std::vector<std::string>& tags) {
  const proto::MetaGraphDef& graph = graph_with(*saved, tags);
  std::map<std::string, Signature> signatures;
  for (const auto& signature : graph.signature_def()) {
    if (signature.key().starts_with("__saved_model_")) continue;
    signatures[signature.key()] = {.inputs = ports_of(signature.value().inputs()),
                                   .outputs = ports_of(signature.value().outputs())};
  }
  ObjectGraph objects(graph);
  if (signatures.empty()) signatures = objects.export_functions();
  Model model = flatten(graph.graph_def(), saved, objects.additions(),
                        graph.meta_info_def().stripped_op_list());
  model.format.noun = "SavedModel";
  model.format.has_signatures = true;
  model.signatures = std::move(signatures);
  load(model, graph, objects, folder);
  return model;
}

}  // namespace tfc::tf
