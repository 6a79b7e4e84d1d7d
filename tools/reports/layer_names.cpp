#include "tools/reports/layer_names.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

using Scopes = std::vector<std::string>;

constexpr auto kCallScopes =
    std::to_array<std::string_view>({"StatefulPartitionedCall", "PartitionedCall"});
/// TensorFlow's own functions open these inside a layer.
constexpr auto kFunctionScopes =
    std::to_array<std::string_view>({"batchnorm", "moments", "einsum", "Tensordot"});

/// TensorFlow adds "_1", "_2" and so on to a name that is taken.
std::string_view unnumbered(std::string_view scope) {
  const std::size_t last = scope.find_last_not_of("0123456789");
  return last != std::string_view::npos && scope[last] == '_' ? scope.substr(0, last) : scope;
}

/// The scopes of a node, from the outermost, without those of function calls.
Scopes scopes_of(const std::string& node) {
  Scopes scopes;
  for (const auto scope : std::views::split(node, '/'))
    scopes.emplace_back(std::string_view(scope));
  if (!scopes.empty()) scopes.pop_back();
  std::erase_if(scopes, [](const std::string& scope) {
    return std::ranges::contains(kCallScopes, unnumbered(scope));
  });
  while (scopes.size() > 1 && std::ranges::contains(kFunctionScopes, unnumbered(scopes.back())))
    scopes.pop_back();
  return scopes;
}

void keep_common(std::optional<Scopes>& common, const Scopes& scopes) {
  if (!common) common = scopes;
  common->erase(std::ranges::mismatch(*common, scopes).in1, common->end());
}

}  // namespace

LayerNames::LayerNames(const Entry& entry) {
  std::optional<Scopes> common;
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    for (const std::string& node : step->nodes) {
      // A name with one scope, as a variable has, need not lie inside the model's.
      Scopes scopes = scopes_of(node);
      if (scopes.size() < 2) continue;
      scopes.pop_back();
      keep_common(common, scopes);
    }
  }
  model_scopes_ = common.value_or(Scopes());
}

std::string LayerNames::layer_of(const std::string& node) const {
  Scopes scopes = scopes_of(node);
  scopes.erase(scopes.begin(), std::ranges::mismatch(scopes, model_scopes_).in1);
  return scopes.empty() ? node.substr(node.rfind('/') + 1) : join(scopes, "/");
}

std::vector<std::string> LayerNames::of(const StoredStep& step) const {
  std::vector<std::string> layers;
  for (const std::string& node : step.nodes) {
    std::string layer = layer_of(node);
    if (!std::ranges::contains(layers, layer)) layers.push_back(std::move(layer));
  }
  return layers;
}

std::string LayerNames::text_of(const StoredStep& step) const {
  const std::vector<std::string> layers = of(step);
  if (layers.size() > 1 && layers.back().starts_with(layers.front()))
    return text("{} +{}", layers.front(), layers.size() - 1);
  return layers.size() > 2 ? text("{} to {}", layers.front(), layers.back()) : join(layers);
}

}  // namespace tfc
