#include "compiler/frontends/tensorflow/entry/tensor_finder.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/tensorflow/analysis/dependencies.hpp"
#include "compiler/frontends/tensorflow/analysis/parsed_features.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

bool names_tensor(const Model& model, const std::string& name) {
  return model.named_tensors.contains(name) ||
         model.node_numbers.contains(name.substr(0, name.find(':'))) ||
         model.node_numbers.contains(name.substr(0, name.rfind(':')));
}

/// Each signature has a copy of a parser. These are the ones that the named outputs need, or else
/// the signature's, or else all.
Ints parsers_for(const Model& model, const ImportRequest& request, const Signature& signature) {
  const auto parsers_among = [&](Ints nodes) {
    std::erase_if(nodes, [&](Int number) { return !parses_examples(model.nodes[number]); });
    return nodes;
  };
  Ints all = parsers_among(iota(std::ssize(model.nodes)));
  if (all.size() <= 1) return all;
  std::vector<TensorRef> named;
  std::vector<TensorRef> of_signature;
  for (const std::string& name : request.outputs) {
    if (!std::ranges::contains(signature.outputs, name, &SignaturePort::key) &&
        names_tensor(model, name))
      named.push_back(model.find_tensor(name));
  }
  for (const SignaturePort& port : signature.outputs) {
    if (port.tensor.empty()) continue;
    of_signature.push_back(model.find_tensor(port.tensor));
    if (std::ranges::contains(request.outputs, port.key)) named.push_back(of_signature.back());
  }
  for (const std::vector<TensorRef>& roots : {named, of_signature}) {
    if (Ints needed = parsers_among(Dependencies(model).needed(roots)); !needed.empty())
      return needed;
  }
  return all;
}

}  // namespace

TensorFinder::TensorFinder(const Model& model, const ImportRequest& request,
                           const Signature& signature, std::vector<SignaturePort> keys)
    : model_(&model), request_(&request), keys_(std::move(keys)) {
  for (const Int parser : parsers_for(model, request, signature)) {
    for (const auto& [index, feature] :
         std::views::enumerate(parsed_features(model, model.nodes[parser]))) {
      if (!feature.name.empty()) features_.emplace(feature.name, TensorRef{parser, index});
    }
  }
  for (const auto& [name, tensor] : features_) {
    // A flag's name ends at the first equals sign.
    if (features_.count(name) == 1 && !name.contains('=') && !names_tensor(model, name) &&
        !std::ranges::contains(keys_, name, &SignaturePort::key))
      feature_names_[tensor] = name;
  }
}

Port TensorFinder::port_of(const SignaturePort& key) const {
  require(!key.tensor.empty(), "the signature names no tensor for '{}'; save the model again",
          key.key);
  return {.name = key.key, .tensor = model_->find_written(key.tensor), .declared = key.shape};
}

Port TensorFinder::port_of(TensorRef tensor) const {
  const auto feature = feature_names_.find(tensor);
  return {.name = feature != feature_names_.end() ? feature->second : model_->name_of(tensor),
          .tensor = tensor};
}

std::vector<Port> TensorFinder::find_in_model(const std::string& name) const {
  if (const auto key = std::ranges::find(keys_, name, &SignaturePort::key); key != keys_.end())
    return {port_of(*key)};
  std::vector<Port> ports;
  for (const SignaturePort& key : keys_) {
    if (!name.empty() && whole_of(key.key) == name) ports.push_back(port_of(key));
  }
  if (!ports.empty()) return ports;
  if (names_tensor(*model_, name)) {
    const TensorRef tensor = model_->find_written(name);
    const bool keeps_name = model_->named_tensors.contains(name);
    return {{.name = keeps_name ? name : model_->name_of(tensor), .tensor = tensor}};
  }

  const bool is_whole = !name.empty() && !features_.contains(name);
  std::vector<std::string> tensors;
  for (const auto& [feature, tensor] : features_) {
    if (is_whole ? whole_of(feature) != name : feature != name) continue;
    ports.push_back({.name = feature, .tensor = tensor});
    if (features_.count(feature) > 1) tensors.push_back(model_->name_of(tensor));
  }
  require(tensors.empty(), "the model parses feature '{}' more than once; name one of: {}", name,
          join(tensors));
  return ports;
}

std::vector<Port> TensorFinder::find(const std::string& name) const {
  if (std::vector<Port> ports = find_in_model(name); !ports.empty()) return ports;
  if (std::vector<Port> ports = find_in_model(name_before(name, request_->new_names));
      !ports.empty())
    return ports;
  refuse(name);
}

void TensorFinder::refuse(const std::string& name) const {
  std::string reason = "it has no such tensor";
  try {
    model_->find_written(name);
  } catch (const Failure& failure) {
    reason = failure.what();
  }
  if (!features_.empty()) {
    const std::set<std::string> names(std::from_range, std::views::keys(features_));
    reason += text("; the features that it parses are: {}", join(names));
  }
  require(!keys_.empty(), "{}", reason);
  fail("the signature has {}, but not '{}', and {}",
       join(keys_ | std::views::transform(&SignaturePort::key)), name, reason);
}

}  // namespace tfc::tf
