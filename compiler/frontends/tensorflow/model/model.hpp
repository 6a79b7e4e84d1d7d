// A TensorFlow model as one flat graph, free of protobuf. Its functions are inlined, its control
// flow is Switch, Merge and frames, and each variable or table has its value after loading as
// its inputs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/build/scope/constant.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc::tf {

/// TensorFlow's dtype, which tfc may lack.
struct DataType {
  std::string name;
  std::optional<DType> dtype;

  DType supported() const;
};

/// A single value is a list of one. Bools are among the ints, and the names of functions and the
/// elements of a string tensor among the strings.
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

/// Above any number that a file can give a result. See `NodeDef::named_results`.
constexpr Int kFirstNamedResult = Int{1} << 32;

using Attributes = std::map<std::string, Attribute, std::less<>>;

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<TensorRef> inputs;
  Ints control_inputs;
  /// All copies of a function's node share them. May be null.
  std::shared_ptr<const Attributes> attributes;
  /// Set if other nodes do this one's work, as for a call: the tensors that are its results. It
  /// then only waits for its control inputs.
  std::optional<std::vector<TensorRef>> stand_ins;
  /// Set if it is stateful only in that it reads variables or tables: the nodes that it comes
  /// after. Where its results are not needed, waiting for it means waiting for those.
  std::optional<Ints> reads_after;
  /// For an op in a function whose results the file does not number: the names of those that are
  /// read, such as "q" or "values:1". Their indices start at `kFirstNamedResult`.
  std::vector<std::string> named_results;
  /// Why it cannot be compiled, if reading the file has shown that already.
  std::string fault;
  /// Whether the file has it in its graph, and not in a function or not at all.
  bool is_top_level = false;
  /// Whether it lies in a function with jit_compile=True, or in one that such a function calls.
  bool runs_in_xla = false;

  const Attribute* find(std::string_view attribute) const;
  /// Empty if there is none.
  std::string string(std::string_view attribute) const;
};

struct SignaturePort {
  std::string key;
  /// Empty for a sparse or a ragged tensor.
  std::string tensor;
  PartialShape shape;
};

/// The ports are in the order of their keys.
struct Signature {
  std::vector<SignaturePort> inputs;
  std::vector<SignaturePort> outputs;
  /// For one that is made from a trace of a function: what that was called with.
  std::optional<std::string> arguments;
};

struct Model {
  std::vector<NodeDef> nodes;
  std::unordered_map<std::string, Int> node_numbers;
  bool is_saved_model = false;
  std::map<std::string, Signature> signatures;
  /// All that it is read from.
  std::vector<std::string> files;

  /// Returns its number. If the name is taken, it keeps meaning the earlier node.
  Int add(NodeDef node);
  /// A node whose value is made when it is needed.
  Int add_constant(std::string name, std::function<Constant()> value);

  /// "x", "x:1" or "x:name", as it is written. It fails with the nearest names if there is no such
  /// node.
  TensorRef find_written(std::string_view name) const;
  /// The tensor itself, or its stand-in.
  TensorRef resolved(TensorRef tensor) const;
  TensorRef find_tensor(std::string_view name) const { return resolved(find_written(name)); }
  /// "x" for result 0, else "x:1" or "x:name".
  std::string name_of(TensorRef tensor) const;
  /// The tensor that reaches `tensor` unchanged through Identity nodes.
  TensorRef source_of(TensorRef tensor) const;
};

}  // namespace tfc::tf
