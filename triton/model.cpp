#include "triton/model.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/failure.hpp"
#include "triton/first_dimension.hpp"
#include "triton/last_frame.hpp"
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

/// A setting may be any uint64, which would overflow the clock's arithmetic.
std::chrono::microseconds duration_in(const Json& section, const char* key) {
  constexpr std::chrono::microseconds kForever = std::chrono::years(100);
  return std::chrono::microseconds(
      std::min<std::uint64_t>(section.value(key, std::uint64_t{0}), kForever.count()));
}

SequenceLimits sequence_limits(const Json& config) {
  const Json& batcher = config.at("sequence_batching");
  const bool is_oldest = batcher.contains("oldest");
  const Json strategy = batcher.value(is_oldest ? "oldest" : "direct", Json::object());
  const int count =
      is_oldest ? strategy.value("max_candidate_sequences", 0) : config.value("max_batch_size", 0);
  return {.count = static_cast<std::size_t>(std::max(count, 1)),
          .idle_time = duration_in(batcher, "max_sequence_idle_microseconds"),
          .queue_delay = duration_in(strategy, "max_queue_delay_microseconds")};
}

void warn_of_gpu_groups(const Json& config) {
  const auto is_for_gpus = [](const Json& group) { return group.value("kind", "") == "KIND_GPU"; };
  if (std::ranges::none_of(config.at("instance_group"), is_for_gpus)) return;
  warn(
      text("model '{}': tfc runs on the CPU, but Triton makes an instance_group's count for each "
           "GPU; give it kind: KIND_CPU",
           config.value("name", "")));
}

void warn_of_slow_paths(const Model& model, const PlannedEntry& planned, const Json& config) {
  const std::string& name = model.name;
  if (!model.plan.note().empty()) warn(text("model '{}': {}", name, model.plan.note()));
  const bool could_batch = config.value("max_batch_size", 0) > 1;
  if (could_batch && !model.joins_requests && !model.sequences &&
      !model.parameters.independent_rows) {
    warn(
        text("model '{}': each request runs alone, since tfc cannot prove that the rows of a "
             "batch leave each other alone; if they do, set the parameter independent_rows to true",
             name));
  }
  if (!model.entry.is_batched && planned.has_independent_rows && !planned.has_state &&
      !planned.has_one_first_dimension) {
    warn(
        text("model '{}': each request runs alone, since its inputs may differ in their first "
             "dimensions; if they never do, set max_batch_size, or give them one name with --dim",
             name));
  } else if (!could_batch && config.contains("dynamic_batching")) {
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
  const Plan plan(plan_path(handle, config),
                  {.threads = parameters.threads, .copy = true, .max_isa = parameters.max_isa});
  const bool is_proved_independent = plan.has_independent_rows(parameters.entry);
  const PlannedEntry planned{
      .inputs = plan.inputs(parameters.entry),
      .outputs = with_room_for_tails(plan.outputs(parameters.entry)),
      .has_state = !plan.state().empty(),
      .has_independent_rows = parameters.independent_rows.value_or(is_proved_independent),
      .has_one_first_dimension = has_one_first_dimension(plan, parameters.entry)};

  bool may_complete = false;
  check(TRITONBACKEND_ModelAutoCompleteConfig(handle, &may_complete));
  if (may_complete) complete(config, planned);
  Model model{.parameters = parameters,
              .plan = plan,
              .entry = served_entry(config, planned),
              .name = config.value("name", "")};
  if (may_complete) set_config(handle, config);

  model.joins_requests =
      model.entry.is_batched && planned.has_independent_rows && !planned.has_state;
  if (planned.has_state) model.sequences = sequence_limits(config);
  warn_of_gpu_groups(config);
  warn_of_slow_paths(model, planned, config);
  return model;
}

void note_new_instance(Model& model) {
  const bool is_the_first = !std::exchange(model.has_had_an_instance, true);
  if (is_the_first || model.parameters.threads != 0 || model.plan.info().threads == 1) return;
  warn(
      text("model '{}': each instance has {} threads, as for one instance alone; unload the model "
           "and load it again",
           model.name, model.plan.info().threads));
}

}  // namespace tfc::triton
