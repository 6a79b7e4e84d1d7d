// From a TensorFlow graph to the compiler's.
#pragma once

#include "compiler/import/model.hpp"

namespace tfc::tf {

struct InputRequest {
  std::string name;
  std::optional<Shape> shape;
  /// The text of a value that makes it a constant instead.
  std::optional<std::string> pinned;
};

/// Where to cut the graph. Placeholders that the outputs need are inputs even if not named.
struct ImportRequest {
  std::vector<InputRequest> inputs;
  /// The model's likely outputs if empty.
  std::vector<std::string> outputs;
};

struct Imported {
  Graph graph;
  /// What was assumed, for the user.
  std::vector<std::string> notes;
  /// The model's tensors that are computed in every run, each after those it depends on.
  std::vector<std::string> computed_tensors;
};

/// Lowers what the outputs need. It fails with all the unsupported ops among that.
Imported import_graph(const Model& model, const ImportRequest& request);

/// What the file says of a tensor's type, or nothing.
std::optional<DataType> declared_dtype(const Model& model, TensorRef tensor);
PartialShape declared_shape(const Model& model, TensorRef tensor);

}  // namespace tfc::tf
