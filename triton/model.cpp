#include "triton/model.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/failure.hpp"
#include "triton/server.hpp"

namespace tfc::triton {
namespace {

using Json = nlohmann::json;

struct DeleteMessage {
  void operator()(MessageHandle* message) const {
    log_if_failed(TRITONSERVER_MessageDelete(message));
  }
};
using OwnedMessage = std::unique_ptr<MessageHandle, DeleteMessage>;

Json config_of(ModelHandle* handle) {
  OwnedMessage message;
  check(TRITONBACKEND_ModelConfig(handle, kConfigVersion, std::out_ptr(message)));
  const char* json = nullptr;
  std::size_t bytes = 0;
  check(TRITONSERVER_MessageSerializeToJson(message.get(), &json, &bytes));
  return Json::parse(json, json + bytes);
}

void set_config(ModelHandle* handle, const Json& config) {
  const std::string json = config.dump();
  OwnedMessage message;
  check(TRITONSERVER_MessageNewFromSerializedJson(std::out_ptr(message), json.data(), json.size()));
  check(TRITONBACKEND_ModelSetConfig(handle, kConfigVersion, message.get()));
}

std::string plan_path(ModelHandle* handle, const Json& config) {
  ArtifactType type{};
  const char* folder = nullptr;
  std::uint64_t version = 0;
  check(TRITONBACKEND_ModelRepository(handle, &type, &folder));
  check(TRITONBACKEND_ModelVersion(handle, &version));
  const std::string file = config.value("default_model_filename", "");
  return std::filesystem::path(folder) / std::to_string(version) /
         (file.empty() ? "model.plan" : file);
}

SequenceLimits sequence_limits(const Json& config) {
  const Json& batcher = config.at("sequence_batching");
  const int count = batcher.contains("oldest")
                        ? batcher["oldest"].value("max_candidate_sequences", 0)
                        : config.value("max_batch_size", 0);
  return {.count = static_cast<std::size_t>(std::max(count, 1)),
          .idle_time = std::chrono::microseconds(batcher.at("max_sequence_idle_microseconds"))};
}

void warn_of_slow_paths(const Model& model, const Json& config) {
  const std::string name = config.value("name", "");
  if (!model.plan.note().empty()) warn(text("model '{}': {}", name, model.plan.note()));
  const bool could_batch = config.value("max_batch_size", 0) > 1;
  if (could_batch && !model.joins_requests && !model.sequences &&
      !model.parameters.independent_rows) {
    warn(
        text("model '{}': each request runs alone, since tfc cannot prove that the rows of a "
             "batch leave each other alone; if they do, set the parameter independent_rows to true",
             name));
  }
  if (!could_batch && config.contains("dynamic_batching")) {
    warn(
        text("model '{}': each request runs alone, since it has no batch; compile with a range "
             "such as 1..8 as each input's first dimension, and leave the ports to the plan",
             name));
  }
}

}  // namespace

Model load_model(ModelHandle* handle) {
  Json config = config_of(handle);
  const Parameters parameters = parameters_of(config);
  // A copy, since a file in a repository may be overwritten while its version still serves.
  const Plan plan(plan_path(handle, config), {.threads = parameters.threads, .copy = true});
  const bool is_proved_independent = plan.has_independent_rows(parameters.entry);
  const PlannedEntry planned{
      .inputs = plan.inputs(parameters.entry),
      .outputs = plan.outputs(parameters.entry),
      .has_state = !plan.state().empty(),
      .has_independent_rows = parameters.independent_rows.value_or(is_proved_independent)};

  bool may_complete = false;
  check(TRITONBACKEND_ModelAutoCompleteConfig(handle, &may_complete));
  if (may_complete) complete(config, planned);
  Model model{.parameters = parameters, .plan = plan, .entry = served_entry(config, planned)};
  if (may_complete) set_config(handle, config);

  model.joins_requests =
      model.entry.is_batched && planned.has_independent_rows && !planned.has_state;
  if (planned.has_state) model.sequences = sequence_limits(config);
  warn_of_slow_paths(model, config);
  return model;
}

}  // namespace tfc::triton
