// The names of a model's layers, found in those of its nodes. A SavedModel calls the node of a
// layer "dense" something like
// "StatefulPartitionedCall/StatefulPartitionedCall/model/dense/MatMul".
#pragma once

#include <string>
#include <vector>

#include "schema/plan_file.hpp"

namespace tfc {

class LayerNames {
 public:
  explicit LayerNames(const Entry& entry);

  /// The layers of the step's nodes, each once and in order. A node in no layer stands for itself.
  std::vector<std::string> of(const StoredStep& step) const;
  /// Such as "dense", "conv, relu" or "conv to relu"; and "conv +2" for conv, conv_bn and
  /// conv_relu.
  std::string text_of(const StoredStep& step) const;

 private:
  std::string layer_of(const std::string& node) const;

  /// The scopes around all layers, which name the model.
  std::vector<std::string> model_scopes_;
};

}  // namespace tfc
