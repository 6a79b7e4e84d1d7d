// A TensorFlow model as one flat graph, free of protobuf. Its functions are inlined, its control
// flow is Switch, Merge and frames, and each variable or table has its value after loading as
// its inputs. The readers of LiteRT's and Keras's files make such a graph too.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/build/scope/constant.hpp"
#include "compiler/contract/port_quantization.hpp"
#include "compiler/contract/quantized_parts.hpp"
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

struct OpRow;

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<TensorRef> inputs;
  Ints control_inputs;
  /// All copies of a function's node share them. May be null.
  std::shared_ptr<const Attributes> attributes;
  /// Set for a node of another format, such as a Keras layer. It is lowered by this row, and not by
  /// one of TensorFlow's ops.
  std::shared_ptr<const OpRow> row;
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
  /// Empty if the file names none.
  std::string tensor;
  PartialShape shape;
};

/// The ports are in the order that the plan's will have.
struct Signature {
  std::vector<SignaturePort> inputs;
  std::vector<SignaturePort> outputs;
  /// For one that is made from a trace of a function: what that was called with.
  std::optional<std::string> arguments;
};

/// What messages say of a kind of file.
struct Format {
  /// As in "the frozen graph has no signatures".
  std::string_view noun = "frozen graph";
  bool has_signatures = false;
  /// A sentence on what to do about unsupported ops, where no cut avoids them.
  std::string_view remedy =
      "Save the model with supported ops in their place; `tfc ops` lists those.";
  /// Whether that remedy is given beside a cut too.
  bool always_gives_remedy = false;
};

struct Model {
  std::vector<NodeDef> nodes;
  std::unordered_map<std::string, Int> node_numbers;
  Format format;
  std::map<std::string, Signature> signatures;
  /// For a format that names its tensors and not its nodes. See `name_tensor`.
  std::map<std::string, TensorRef, std::less<>> named_tensors;
  std::map<TensorRef, std::string> tensor_names;
  /// The integer tensors that stand for real numbers, with one scale each.
  std::map<TensorRef, PortQuantization> quantizations;
  QuantizedParts quantized_parts;
  /// What the reader has assumed, for the user.
  std::vector<std::string> notes;
  /// All that it is read from.
  std::vector<std::string> files;

  /// Returns its number. If the name is taken, it keeps meaning the earlier node.
  Int add(NodeDef node);
  /// A node whose value is made when it is needed.
  Int add_constant(std::string name, std::function<Constant()> value);

  /// Gives a tensor a name of any spelling. If the name is taken, it keeps meaning the earlier one.
  void name_tensor(const std::string& name, TensorRef tensor);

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
  /// Its own, or else its stand-in's.
  std::optional<PortQuantization> quantization_of(TensorRef tensor) const;
};

}  // namespace tfc::tf
