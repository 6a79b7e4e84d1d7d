#include "compiler/frontends/tensorflow/entry/ports.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/frontends/tensorflow/analysis/likely_outputs.hpp"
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

Port port_of(const Model& model, const SignaturePort& port) {
  require(!port.tensor.empty(),
          "'{}' is a sparse or a ragged tensor; export a signature with dense tensors", port.key);
  return {.name = port.key, .tensor = model.find_written(port.tensor), .declared = port.shape};
}

Port named_port(const Model& model, const std::vector<SignaturePort>& known,
                const std::string& name) {
  const auto found = std::ranges::find(known, name, &SignaturePort::key);
  if (found != known.end()) return port_of(model, *found);
  try {
    const TensorRef tensor = model.find_written(name);
    return {.name = model.named_tensors.contains(name) ? name : model.name_of(tensor),
            .tensor = tensor};
  } catch (const Failure& failure) {
    if (known.empty()) throw;
    fail("the signature has {}, but not '{}', and {}",
         join(known | std::views::transform(&SignaturePort::key)), name, failure.what());
  }
}

}  // namespace

std::string default_signature(const Model& model) {
  std::set<std::string> names;
  for (const auto& [key, signature] : model.signatures)
    names.insert(signature.arguments ? key.substr(0, key.rfind('/')) : key);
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

  std::map<TensorRef, std::size_t> places;
  const auto input_at = [&](const Port& port) -> Port& {
    const auto [known, is_new] = places.emplace(model.resolved(port.tensor), ports.inputs.size());
    return is_new ? ports.inputs.emplace_back(port) : ports.inputs[known->second];
  };
  for (const SignaturePort& port : signature.inputs) {
    if (!port.tensor.empty()) input_at(port_of(model, port));
  }
  for (const InputRequest& input : request.inputs) {
    const Port named = named_port(model, signature.inputs, input.name);
    Port& port = input_at(named);
    require(!port.request, "input '{}' is given twice", input.name);
    port.name = named.name;
    port.request = input;
    // Without signatures of its own, a model that is cut keeps only the inputs that it still needs.
    if (!model.format.has_signatures && std::ssize(ports.inputs) > std::ssize(signature.inputs))
      ports.is_whole_signature = false;
  }

  for (const std::string& name : request.outputs) {
    const Port port = named_port(model, signature.outputs, name);
    if (!std::ranges::contains(ports.outputs, port.name, &Port::name))
      ports.outputs.push_back(port);
  }
  if (chosen != nullptr && request.outputs.empty()) {
    for (const SignaturePort& port : signature.outputs)
      ports.outputs.push_back(port_of(model, port));
  } else if (request.outputs.empty()) {
    for (const TensorRef tensor : likely_outputs(model))
      ports.outputs.push_back({.name = model.name_of(tensor), .tensor = tensor});
  }
  require(!ports.outputs.empty(), "the model has no evident output; name one with --output");
  return ports;
}

}  // namespace tfc::tf
