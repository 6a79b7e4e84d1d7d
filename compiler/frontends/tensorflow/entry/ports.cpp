#include "compiler/frontends/tensorflow/entry/ports.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/tensorflow/analysis/likely_outputs.hpp"
#include "compiler/frontends/tensorflow/entry/tensor_finder.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

/// A line for each, with the arguments that tell a function's traces apart.
std::string signature_flags(const Model& model) {
  std::string lines;
  for (const auto& [key, signature] : model.signatures) {
    lines += "\n  --signature " + key;
    if (signature.arguments) lines += text("  traced with ({})", *signature.arguments);
  }
  return lines;
}

/// Null if the request needs none.
const Signature* chosen_signature(const Model& model, const ImportRequest& request) {
  const std::string key = request.signature.value_or(default_signature(model));
  if (const auto found = model.signatures.find(key); found != model.signatures.end())
    return &found->second;
  if (!request.signature && (!model.format.has_signatures || !request.outputs.empty()))
    return nullptr;
  require(model.format.has_signatures, "this is a {} and has no signatures; leave out --signature",
          model.format.noun);
  require(!model.signatures.empty(),
          "this SavedModel has no signature; save it with tf.saved_model.save(model, path, "
          "signatures=...) or Keras's model.export(path), or name its tensors with --input and "
          "--output");
  require(request.signature.has_value(), "the {} has no default signature; choose one:{}",
          model.format.noun, signature_flags(model));
  fail("the {} has no signature '{}'; choose one:{}", model.format.noun, key,
       signature_flags(model));
}

/// Whether it is a function's, and has a ragged or a sparse tensor.
bool is_trace_with_parts(const Signature& signature) {
  const auto is_part = [](const SignaturePort& port) { return !whole_of(port.key).empty(); };
  return signature.arguments && (std::ranges::any_of(signature.inputs, is_part) ||
                                 std::ranges::any_of(signature.outputs, is_part));
}

void find_inputs(const Model& model, const ImportRequest& request, const Signature& signature,
                 Ports& ports) {
  const TensorFinder finder(model, request, signature, signature.inputs);
  std::map<TensorRef, std::size_t> places;
  const auto input_at = [&](const Port& port) -> Port& {
    const auto [known, is_new] = places.emplace(model.resolved(port.tensor), ports.inputs.size());
    return is_new ? ports.inputs.emplace_back(port) : ports.inputs[known->second];
  };
  for (const SignaturePort& port : signature.inputs) {
    if (!port.tensor.empty()) input_at(finder.port_of(port));
  }
  const std::size_t of_signature = ports.inputs.size();
  for (const InputRequest& input : request.inputs) {
    const std::vector<Port> parts = finder.find(input.name);
    require(parts.size() == 1 || (!input.shape && !input.dtype && !input.pinned),
            "input '{}' is a ragged or a sparse tensor; give each of its parts a flag: {}",
            input.name, join(parts | std::views::transform(&Port::name)));
    for (const Port& named : parts) {
      Port& port = input_at(named);
      require(!port.request, "input '{}' is given twice", input.name);
      port.name = named.name;
      port.request = input;
    }
  }
  ports.has_cut = ports.inputs.size() > of_signature;
  // Without signatures of its own, a model that is cut keeps only the inputs that it still needs.
  if (!model.format.has_signatures && ports.has_cut) ports.is_whole_signature = false;
}

}  // namespace

std::string default_signature(const Model& model) {
  std::set<std::string> names;
  std::set<std::string> plain_names;
  for (const auto& [key, signature] : model.signatures) {
    const std::string name = signature.arguments ? key.substr(0, key.rfind('/')) : key;
    names.insert(name);
    if (!is_trace_with_parts(signature)) plain_names.insert(name);
  }
  if (plain_names.size() == 1) return *plain_names.begin();
  if (names.size() == 1) return *names.begin();
  for (const char* key : {"serving_default", "default", "__call__"}) {
    if (model.signatures.contains(key)) return key;
  }
  return "serving_default";
}

Ports find_ports(const Model& model, const ImportRequest& request) {
  const Signature* chosen = chosen_signature(model, request);
  const Signature signature = chosen != nullptr ? *chosen : Signature{};
  Ports ports{.is_whole_signature = chosen != nullptr && request.outputs.empty()};
  find_inputs(model, request, signature, ports);

  const TensorFinder finder(model, request, signature, signature.outputs);
  ports.feature_names = finder.feature_names();
  for (const std::string& name : request.outputs) {
    for (const Port& port : finder.find(name)) {
      if (!std::ranges::contains(ports.outputs, port.name, &Port::name))
        ports.outputs.push_back(port);
    }
  }
  if (chosen != nullptr && request.outputs.empty()) {
    for (const SignaturePort& port : signature.outputs)
      ports.outputs.push_back(finder.port_of(port));
  } else if (request.outputs.empty()) {
    for (const TensorRef tensor : likely_outputs(model))
      ports.outputs.push_back(finder.port_of(tensor));
  }
  require(!ports.outputs.empty(), "the model has no evident output; name one with --output");
  return ports;
}

}  // namespace tfc::tf
