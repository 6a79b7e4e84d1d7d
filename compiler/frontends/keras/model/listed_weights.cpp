// The weights of .h5 files. See weights.hpp.

#include <ranges>

#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/model/weights.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

using Weights = std::vector<Weight>;

WeightCounts own_counts(const Layer& layer) {
  return layer.row != nullptr && layer.row->weights ? layer.row->weights(layer) : WeightCounts{};
}

/// How many of a layer's weights come in the first half of a list, which has the trainable ones.
Int trainable_count(const Layer& layer) {
  if (!layer.has("trainable", true)) return 0;
  Int count = own_counts(layer).trainable;
  for (const Layer& part : layer.parts) count += trainable_count(part);
  return count;
}

void set_fault(Layer& layer, const std::string& fault) {
  if (layer.row != nullptr && own_counts(layer).trainable + own_counts(layer).others > 0)
    layer.fault = fault;
  for (Layer& part : layer.parts) set_fault(part, fault);
}

/// Maps the names of all the layers inside `layer` to `number`.
void add_inner_names(const Layer& layer, Int number, std::map<std::string, Int>& numbers) {
  for (const Layer& part : layer.parts) {
    numbers.emplace(part.name, number);
    add_inner_names(part, number, numbers);
  }
}

/// A weight's name is a path that mostly has its layer's name in it. That is safer than the order,
/// which depends on what was frozen in ways that a config does not always show.
std::optional<std::vector<Weights>> split_by_names(const Layer& model, const Weights& weights) {
  std::map<std::string, Int> numbers;
  for (const auto& [number, part] : std::views::enumerate(model.parts)) numbers[part.name] = number;
  for (const auto& [number, part] : std::views::enumerate(model.parts))
    add_inner_names(part, number, numbers);
  std::vector<Weights> shares(model.parts.size());
  for (const Weight& weight : weights) {
    // A layer's name may have slashes itself.
    std::optional<Int> owner;
    const std::string& path = weight.name;
    for (std::size_t start = 0; !owner && start < path.size();) {
      const std::size_t first_end = std::min(path.find('/', start), path.size());
      for (std::size_t end = first_end; end < path.size(); end = path.find('/', end + 1)) {
        const auto found = numbers.find(path.substr(start, end - start));
        if (found != numbers.end()) owner = found->second;
      }
      start = first_end + 1;
    }
    if (!owner) return std::nullopt;
    shares[*owner].push_back(weight);
  }
  for (const auto& [part, share] : std::views::zip(model.parts, shares)) {
    if (weight_count(part).value_or(std::ssize(share)) != std::ssize(share)) return std::nullopt;
  }
  return shares;
}

bool have_one_scope(const Weights& weights) {
  const auto scope = [](const Weight& weight) {
    return weight.name.substr(0, weight.name.rfind('/') + 1);
  };
  return std::ranges::all_of(weights,
                             [&](const Weight& each) { return scope(each) == scope(weights[0]); });
}

/// With `trainable_first`, all parts' trainable weights come before any part's others.
std::optional<std::vector<Weights>> split_by_order(const Layer& layer, const Weights& weights,
                                                   bool trainable_first) {
  if (weight_count(layer) != std::ssize(weights)) return std::nullopt;
  std::vector<Weights> shares(layer.parts.size());
  auto next = weights.begin();
  for (const bool is_first_half : {true, false}) {
    for (const auto& [part, share] : std::views::zip(layer.parts, shares)) {
      const Int all = weight_count(part).value_or(0);
      const Int first = trainable_first ? trainable_count(part) : all;
      const auto end = next + (is_first_half ? first : all - first);
      share.insert(share.end(), std::exchange(next, end), end);
    }
  }
  // A wrong guess at what was frozen would mix the weights of two layers.
  for (const auto& [part, share] : std::views::zip(layer.parts, shares)) {
    if (part.parts.empty() && !part.class_name.ends_with("Attention") && !have_one_scope(share))
      return std::nullopt;
  }
  return shares;
}

void distribute(Layer& layer, Weights weights, Release release) {
  if (layer.parts.empty()) {
    layer.weights = std::move(weights);
    return;
  }
  std::optional<std::vector<Weights>> shares;
  if (layer.parts.size() == 1) shares = {{weights}};
  if (!shares && layer.is_model) shares = split_by_names(layer, weights);
  // Keras 3 lists a frozen model's weights layer by layer.
  const bool trainable_first = !release.is_keras_3() || layer.has("trainable", true);
  if (!shares) shares = split_by_order(layer, weights, trainable_first);
  if (!shares) {
    set_fault(layer, text("the file does not show which of the weights of '{}' are this layer's; "
                          "load the model in Keras, and save it as a .keras file",
                          layer.name));
    return;
  }
  for (const auto& [part, share] : std::views::zip(layer.parts, *shares))
    distribute(part, std::move(share), release);
}

/// Random layers' seeds and SpectralNormalization's vector serve only training.
bool serves_only_training(const std::string& name) {
  const std::string last = name.substr(name.rfind('/') + 1);
  return last.starts_with("StateVar") || last.starts_with("vector_u") ||
         last.starts_with("seed_generator_state");
}

Weights listed_in(const Hdf5File& file, const std::string& group) {
  constexpr std::size_t kMostSlashes = 64;
  Weights weights;
  for (const std::string& name : file.texts(group, "weight_names")) {
    const auto found = file.datasets.find(text("{}/{}", group, name));
    require(found != file.datasets.end() &&
                std::ranges::count(name, '/') <= static_cast<Int>(kMostSlashes),
            "the weight '{}' is missing", name);
    if (!serves_only_training(name)) weights.push_back({name, found->second});
  }
  return weights;
}

}  // namespace

std::optional<Int> weight_count(const Layer& layer) {
  if (layer.row == nullptr && !layer.is_model)
    return layer.class_name.ends_with("Lambda") ? std::optional<Int>(0) : std::nullopt;
  Int count = own_counts(layer).trainable + own_counts(layer).others;
  for (const Layer& part : layer.parts) {
    const std::optional<Int> inner = weight_count(part);
    if (!inner) return std::nullopt;
    count += *inner;
  }
  return count;
}

void take_listed_weights(Layer& model, const ModelFiles& files, const std::string& root) {
  std::vector<Weights> lists;
  std::map<std::string, Int> places;
  for (const std::string& name : files.weights.texts(root, "layer_names")) {
    if (places.contains(name)) continue;
    Weights weights = listed_in(files.weights, root.empty() ? name : text("{}/{}", root, name));
    if (weights.empty()) continue;
    places[name] = std::ssize(lists);
    lists.push_back(std::move(weights));
  }
  // As load_weights does, it pairs a separate file's layers with the model's by their order.
  const bool is_by_order = files.has_separate_weights && weight_count(model).has_value();
  const auto has_weights = [](const Layer& layer) { return weight_count(layer) != 0; };
  const Int needed = std::ranges::count_if(model.parts, has_weights);
  require(!is_by_order || needed == std::ssize(lists),
          "the architecture has {} layers with weights, and the file of weights {}; give the two "
          "files of one model",
          needed, lists.size());
  for (Int next = 0; Layer& part : model.parts) {
    if (is_by_order && has_weights(part)) {
      distribute(part, std::move(lists[next++]), files.release);
    } else if (!is_by_order && places.contains(part.name)) {
      distribute(part, std::move(lists[places[part.name]]), files.release);
    }
  }
}

}  // namespace tfc::keras
