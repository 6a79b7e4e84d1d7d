// The results of the ops that parse examples, by the features that they hold.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// A dense feature, or one part of a sparse or a ragged one.
struct ParsedFeature {
  /// As a port. Empty if the file does not tell the key.
  std::string name;
  DataType dtype;
  PartialShape shape;
};

bool parses_examples(const NodeDef& node);

/// One for each result of such a node.
std::vector<ParsedFeature> parsed_features(const Model& model, const NodeDef& parser);

}  // namespace tfc::tf
