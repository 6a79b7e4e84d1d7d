#include "triton/configuration.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kAnyExtent = -1;
/// For each instance, unless the configuration has a sequence batcher of its own.
constexpr int kDefaultSequences = 256;
constexpr int kDefaultIdleMicroseconds = 60'000'000;

/// The inputs or the outputs.
struct Side {
  std::string kind;
  const std::vector<PortInfo>* ports;

  std::size_t index_of(const Json& listed) const {
    const std::string name = listed.at("name");
    std::vector<std::string> names;
    for (const PortInfo& port : *ports) {
      if (name == port.name || name == port.name + ":0") return names.size();
      names.push_back(port.name);
    }
    fail("the configuration has the {0} '{1}', but the plan's {0}s are: {2}", kind, name,
         join(names));
  }
  const PortInfo& port_of(const Json& listed) const { return (*ports)[index_of(listed)]; }
};

std::array<Side, 2> sides_of(const PlannedEntry& entry) {
  return {Side{.kind = "input", .ports = &entry.inputs},
          Side{.kind = "output", .ports = &entry.outputs}};
}

bool has_dims(const Json& listed) { return !listed.value("dims", Json::array()).empty(); }

/// A configured port's shape as the back end sees it, without the batch.
Extents shape_of(const Json& listed) {
  return listed.contains("reshape") ? listed["reshape"].value("shape", Extents())
                                    : listed.value("dims", Extents());
}

/// The greatest batch that the port takes, or 0 if it does not take a batch of one.
std::int64_t greatest_batch(const PortInfo& port) {
  return !port.shape.empty() && port.least_shape[0] <= 1 ? port.shape[0] : 0;
}

bool has_batch_of_an_input(const PortInfo& output, const PlannedEntry& entry) {
  return std::ranges::any_of(entry.inputs, [&](const PortInfo& input) {
    return !output.shape.empty() && !input.shape.empty() && output.shape[0] == input.shape[0] &&
           output.least_shape[0] == input.least_shape[0];
  });
}

/// Whether the first dimension is to be Triton's batch where max_batch_size is 0, which cannot be
/// told from no setting.
bool wants_batch(const Json& config, const PlannedEntry& entry) {
  bool has_dims_without_batch = false;
  for (const Side& side : sides_of(entry)) {
    for (const Json& listed : config.at(side.kind)) {
      if (!has_dims(listed)) continue;
      if (shape_of(listed).size() >= side.port_of(listed).shape.size()) return false;
      has_dims_without_batch = true;
    }
  }
  if (has_dims_without_batch) return true;
  // With a batch, Triton refuses some requests that the plan takes: those of a sequence that have
  // several rows, and those whose inputs differ in their first dimensions.
  if (entry.has_state || config.contains("sequence_batching")) return false;
  return entry.has_one_first_dimension ||
         (entry.has_independent_rows && config.contains("dynamic_batching"));
}

/// 0 if the plan has no batch, or none is wanted.
std::int64_t default_batch(const Json& config, const PlannedEntry& entry) {
  if (!wants_batch(config, entry)) return 0;
  const auto is_batched = [&](const PortInfo& port) { return has_batch_of_an_input(port, entry); };
  if (entry.inputs.empty() || !std::ranges::all_of(entry.outputs, is_batched)) return 0;
  const std::int64_t batch = std::ranges::min(entry.inputs | std::views::transform(greatest_batch));
  return batch > 1 ? batch : 0;
}

void complete_port(Json& listed, const PortInfo& port, bool is_batched) {
  if (listed.value("data_type", "TYPE_INVALID") == "TYPE_INVALID")
    listed["data_type"] = configured_type_name(port.dtype);
  if (has_dims(listed)) return;
  Extents dims;
  for (std::size_t axis = is_batched ? 1 : 0; axis < port.shape.size(); ++axis) {
    // Triton refuses an extent of 0.
    const bool is_fixed = port.least_shape[axis] == port.shape[axis] && port.shape[axis] > 0;
    dims.push_back(is_fixed ? port.shape[axis] : kAnyExtent);
  }
  listed["dims"] = dims.empty() ? Extents{1} : dims;
}

void complete_scheduler(Json& config, const PlannedEntry& entry) {
  if (config.contains("dynamic_batching") || config.contains("sequence_batching")) return;
  if (entry.has_state) {
    config["sequence_batching"] = {{"max_sequence_idle_microseconds", kDefaultIdleMicroseconds},
                                   {"oldest", {{"max_candidate_sequences", kDefaultSequences}}}};
  } else if (entry.has_independent_rows && config["max_batch_size"] > 1) {
    config["dynamic_batching"] = Json::object();
  }
}

void expect_servable_dtypes(const PlannedEntry& entry) {
  for (const Side& side : sides_of(entry)) {
    for (const PortInfo& port : *side.ports) {
      require(!data_type_name(port.dtype).empty(),
              "{} '{}' is complex, and Triton has no such type; let the model take and give real "
              "and imaginary parts",
              side.kind, port.name);
    }
  }
}

void expect_batch(std::int64_t batch, const PlannedEntry& entry) {
  for (const PortInfo& port : entry.inputs) {
    require(batch <= greatest_batch(port),
            "max_batch_size is {0}, but input '{1}' takes {2}; leave max_batch_size out, or "
            "compile with 1..{0} as its first dimension",
            batch, port.name, shape_text(port));
  }
  for (const PortInfo& port : entry.outputs) {
    require(has_batch_of_an_input(port, entry),
            "max_batch_size is {}, but output '{}' is {}, which does not begin with the batch; "
            "leave max_batch_size out",
            batch, port.name, shape_text(port));
  }
}

ServedPort served_port(const Json& listed, const Side& side, bool is_batched) {
  const std::size_t index = side.index_of(listed);
  const PortInfo& port = (*side.ports)[index];
  const std::string data_type = configured_type_name(port.dtype);
  require(listed.value("data_type", "") == data_type,
          "{} '{}' is {} in the configuration, but {} in the plan", side.kind, port.name,
          listed.value("data_type", ""), data_type);
  require(!listed.value("optional", false),
          "input '{}' cannot be optional; to do without it, compile with --set", port.name);

  Extents shape = shape_of(listed);
  if (is_batched) shape.insert(shape.begin(), kAnyExtent);
  const std::string listed_text = Json(shape).dump();
  const bool is_padded = shape.size() == port.shape.size() + 1 && shape_of(listed) == Extents{1};
  if (is_padded) shape.pop_back();
  bool agrees = shape.size() == port.shape.size();
  for (const auto [extent, least, most] : std::views::zip(shape, port.least_shape, port.shape))
    agrees &= extent == kAnyExtent || (least <= extent && extent <= most);
  require(agrees, "{} '{}' has the shape {} in the configuration{}, but {} in the plan", side.kind,
          port.name, listed_text, is_batched ? ", with the batch" : "", shape_text(port));
  return {.planned = port, .index = index, .name = listed.at("name"), .is_padded = is_padded};
}

std::vector<ServedPort> served_ports(const Json& config, const Side& side, bool is_batched) {
  std::vector<ServedPort> ports;
  for (const Json& listed : config.at(side.kind)) {
    require(!std::ranges::contains(ports, side.index_of(listed), &ServedPort::index),
            "the configuration has {} '{}' twice", side.kind, side.port_of(listed).name);
    ports.push_back(served_port(listed, side, is_batched));
  }
  return ports;
}

void expect_scheduler(const Json& config, const PlannedEntry& entry) {
  const bool has_sequences = config.contains("sequence_batching");
  require(has_sequences || !entry.has_state,
          "the plan has state, which all clients would share; give it sequence_batching, and no "
          "other scheduler");
  require(!has_sequences || config["sequence_batching"].value("state", Json::array()).empty(),
          "sequence_batching has a state section, but a plan keeps its own state, which is the "
          "variables that the model assigns; leave the section out");
}

}  // namespace

void complete(Json& config, const PlannedEntry& entry) {
  expect_servable_dtypes(entry);
  if (config.value("max_batch_size", 0) == 0)
    config["max_batch_size"] = default_batch(config, entry);
  for (const Side& side : sides_of(entry)) {
    Json& all = config.at(side.kind);
    // A list of outputs is a choice among them.
    const bool needs_all = side.kind == "input" || all.empty();
    for (const PortInfo& port : *side.ports) {
      const auto is_it = [&](const Json& listed) { return &side.port_of(listed) == &port; };
      if (needs_all && std::ranges::none_of(all, is_it)) all.push_back({{"name", port.name}});
    }
    for (Json& listed : all)
      complete_port(listed, side.port_of(listed), config["max_batch_size"] > 0);
  }
  complete_scheduler(config, entry);
}

ServedEntry served_entry(const Json& config, const PlannedEntry& entry) {
  expect_servable_dtypes(entry);
  expect_scheduler(config, entry);
  const std::int64_t batch = config.value("max_batch_size", 0);
  if (batch > 0) expect_batch(batch, entry);
  const auto [inputs, outputs] = sides_of(entry);
  ServedEntry served{.inputs = served_ports(config, inputs, batch > 0),
                     .outputs = served_ports(config, outputs, batch > 0),
                     .is_batched = batch > 0};
  for (const auto& [index, port] : std::views::enumerate(entry.inputs)) {
    require(
        std::ranges::contains(served.inputs, static_cast<std::size_t>(index), &ServedPort::index),
        "the configuration lacks input '{}', which is {} {}", port.name,
        configured_type_name(port.dtype), shape_text(port));
  }
  return served;
}

}  // namespace tfc::triton
