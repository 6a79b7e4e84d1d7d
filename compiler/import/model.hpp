// A TensorFlow graph as it was saved, free of protobuf.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/ir/graph.hpp"

namespace tfc::tf {

/// TensorFlow's dtype, which tfc may lack.
struct DataType {
  std::string name;
  std::optional<DType> dtype;

  DType supported() const;
};

/// Nothing for an unknown rank; -1 for an unknown dimension.
using PartialShape = std::optional<Shape>;

struct Constant {
  Type type;
  ConstantData data;
};

/// A single value is a list of one. Bools are among the ints.
struct Attribute {
  Ints ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<DataType> types;
  std::vector<PartialShape> shapes;
  /// Decodes a tensor, if the attribute is one.
  std::function<Constant()> tensor;
};

/// Result number `index` of a node.
struct TensorRef {
  Int node = 0;
  Int index = 0;

  auto operator<=>(const TensorRef&) const = default;
};

struct Node {
  std::string name;
  std::string op;
  std::vector<TensorRef> inputs;
  Ints control_inputs;
  std::map<std::string, Attribute, std::less<>> attributes;

  const Attribute* find(std::string_view attribute) const;
};

struct Model {
  std::vector<Node> nodes;
  std::unordered_map<std::string, Int> node_numbers;

  /// "x" or "x:1". It fails with the nearest names if there is no such node.
  TensorRef find_tensor(std::string_view name) const;
  /// "x" for result 0, else "x:1".
  std::string name_of(TensorRef tensor) const;
  /// The nodes that nothing reads and that compute something.
  std::vector<TensorRef> likely_outputs() const;
};

/// Reads a frozen GraphDef: binary, or text if the name ends in .pbtxt.
Model read_model(const std::string& path);

}  // namespace tfc::tf
