// The weights of .keras and .weights.h5 files. See weights.hpp.

#include <ranges>

#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/model/vocabulary_files.hpp"
#include "compiler/frontends/keras/model/weights.hpp"
#include "support/failure.hpp"

namespace tfc::keras {
namespace {

/// As Keras spells it: "Conv2DTranspose" gives "conv2d_transpose", and "PReLU" "p_re_lu".
std::string snake_case(const std::string& name) {
  const auto is_upper = [&](std::size_t i) { return name[i] >= 'A' && name[i] <= 'Z'; };
  const auto is_lower = [&](std::size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(i) && (is_lower(i - 1) || is_lower(i + 1))) result += '_';
    result += is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return result;
}

void copy_weights(const Layer& from, Layer& to) {
  to.weights = from.weights;
  to.vocabulary = from.vocabulary;
  to.fault = from.fault;
  for (const auto& [source, part] : std::views::zip(from.parts, to.parts))
    copy_weights(source, part);
}

class PathReader {
 public:
  explicit PathReader(const ModelFiles& files) : files_(&files) {
    // A name with backslashes, as from Windows, is one group without those around it.
    for (const std::string& group : files.weights.groups) {
      if (group.ends_with("/vars")) owners_.insert(group.substr(0, group.rfind('/')));
    }
    for (const std::string& dataset : std::views::keys(files.weights.datasets))
      owners_.insert(dataset.substr(0, dataset.rfind("/vars/")));
  }

  /// `path` ends in a slash, unless it is the whole model's.
  void read(Layer& layer, const std::string& path) {
    if (layer.is_model) {
      const std::string older = path + "_layer_checkpoint_dependencies/";
      read_list(layer.parts, has(older) ? older : path + "layers/");
    } else if (layer.class_name == "StackedRNNCells") {
      read_list(layer.parts, path + "cells/");
    } else if (layer.class_name == "Bidirectional" && layer.parts.size() == 2) {
      read(layer.parts[0], path + "forward_layer/");
      read(layer.parts[1], path + "backward_layer/");
    } else if (!layer.parts.empty()) {
      read(layer.parts[0], path + (layer.class_name == "RNN" ? "cell/" : "layer/"));
    } else {
      read_own(layer, path);
    }
  }

 private:
  /// Whether anything was saved at or below `path`.
  bool has(const std::string& path) const {
    const auto next = owners_.lower_bound(path);
    return owners_.contains(path.substr(0, path.size() - 1)) ||
           (next != owners_.end() && next->starts_with(path));
  }

  void read_own(Layer& layer, const std::string& path) const {
    for (const char* inner :
         {"", "cell/", "query_dense/", "_query_dense/", "key_dense/", "_key_dense/", "gate_dense/",
          "_gate_dense/", "value_dense/", "_value_dense/", "output_dense/", "_output_dense/"}) {
      for (Int number = 0;; ++number) {
        const auto found = files_->weights.datasets.find(text("{}{}vars/{}", path, inner, number));
        if (found == files_->weights.datasets.end()) break;
        layer.weights.push_back({found->first, found->second});
      }
    }
    if (!has_vocabulary(layer)) return;
    const auto idf_weights = files_->weights.datasets.find(path + "vars/idf_weights");
    if (idf_weights != files_->weights.datasets.end())
      layer.weights.push_back({idf_weights->first, idf_weights->second});
    if (!files_->asset) return;
    if (std::optional<std::string> lines = files_->asset(path + "vocabulary.txt"))
      layer.vocabulary = std::make_shared<std::string>(std::move(*lines));
  }

  /// The earlier layers that may be the same object as this one, in another model.
  std::vector<const Layer*> twins_of(const Layer& layer) const {
    std::vector<const Layer*> twins;
    const auto [begin, end] = read_.equal_range({layer.class_name, layer.name});
    for (auto each = begin; each != end && twins.size() < 2; ++each) twins.push_back(each->second);
    return twins;
  }

  /// A list numbers its layers of each class. A layer that two models share is stored only where it
  /// is met first; Keras 3 still gives it a number in the other list, and Keras 2 does not.
  void read_list(std::vector<Layer>& layers, const std::string& path) {
    const auto path_of = [&](const Layer& layer, Int number) {
      return text("{}{}{}/", path, snake_case(layer.class_name),
                  number > 0 ? text("_{}", number) : "");
    };
    std::map<std::string, Int> totals;
    for (const Layer& layer : layers) ++totals[layer.class_name];
    std::map<std::string, Int> numbers;
    for (Layer& layer : layers) {
      if (layer.class_name == "InputLayer" || layer.label.starts_with("ops.")) continue;
      const std::string own = path_of(layer, numbers[layer.class_name]);
      const bool may_be_shared = files_->release.is_keras_3()
                                     ? !has(own)
                                     : !has(path_of(layer, totals[layer.class_name] - 1));
      const std::vector<const Layer*> twins =
          may_be_shared ? twins_of(layer) : std::vector<const Layer*>();
      if (twins.empty() || files_->release.is_keras_3()) ++numbers[layer.class_name];
      if (twins.empty()) {
        read(layer, own);
        read_.emplace(std::pair(layer.class_name, layer.name), &layer);
        continue;
      }
      require(twins.size() == 1 || weight_count(layer) == 0,
              "the file does not show which of the layers named '{}' are one; give them different "
              "names, or save the model as .h5",
              layer.name);
      copy_weights(*twins[0], layer);
    }
  }

  const ModelFiles* files_;
  /// The paths of the objects that the file has.
  std::set<std::string> owners_;
  /// By their classes and names.
  std::multimap<std::pair<std::string, std::string>, const Layer*> read_;
};

}  // namespace

void take_weights_by_path(Layer& model, const ModelFiles& files) {
  PathReader(files).read(model, "");
}

}  // namespace tfc::keras
