// What the user asks of a model's import, in any format, and what comes back.
#pragma once

#include <optional>
#include <variant>

#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/scope/constant.hpp"
#include "compiler/contract/port_quantization.hpp"
#include "compiler/contract/stream.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

/// The extents that a dimension may have.
struct Dimension {
  Int least = 0;
  Int most = 0;
  /// All that have one name have one extent in a run. May be empty.
  std::string name;
};

/// What `--stream` and `--window` say of an input.
struct StreamRequest {
  /// The input's extent along this is that of a frame.
  Int axis = 0;
  std::optional<Int> window;
  /// The length of the shortest signal that a model of any length is imported for.
  Int least_frames = 1;
};

struct InputRequest {
  /// A tensor, or a key of the signature.
  std::string name;
  std::optional<std::vector<Dimension>> shape;
  std::optional<DType> dtype;
  /// Makes the input a constant: the text of a value or a list, or an array.
  std::optional<std::variant<std::string, Constant>> pinned;
  std::optional<StreamRequest> stream;
};

/// What `--string-bytes` says: the most bytes in one string of an input.
struct StringBytes {
  /// For the inputs that are not named.
  std::optional<Int> general;
  std::map<std::string, Int> by_input;
};

/// Where to cut the graph. Placeholders that the outputs need are inputs even if not named.
struct ImportRequest {
  std::vector<InputRequest> inputs;
  /// Tensors, or keys of the signature. If empty, the signature's or the model's likely outputs.
  std::vector<std::string> outputs;
  /// Without one, the model's default.
  std::optional<std::string> signature;
  /// Whether tensors that were trained with fake quantization are to be bytes.
  bool makes_bytes = false;
  /// Whether a model that comes quantized is to skip its rounding, which would hide the small
  /// differences between two plans behind larger ones. Its outputs are then floats.
  bool keeps_fractions = false;
  UserBounds bounds;
  StringBytes string_bytes;
  /// What `--rename` says: each port's new name, by the one that it would have.
  std::map<std::string, std::string> new_names;
};

struct Imported {
  Graph graph;
  QuantizedPorts quantized_ports;
  /// In the order of the graph's inputs. The graph is that of a whole signal or window.
  std::vector<StreamedInput> streamed_inputs;
  /// What was assumed, for the user.
  std::vector<std::string> notes;
  /// The model's tensors that are computed in every run, each after those it depends on.
  std::vector<std::string> computed_tensors;
  /// How many tensors were trained with fake quantization.
  Int fake_quantized_tensors = 0;
};

}  // namespace tfc
