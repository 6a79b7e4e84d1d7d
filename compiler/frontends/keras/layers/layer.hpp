// A Keras model as a tree of layers, in one form for all releases and kinds of file.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/keras/files/json_text.hpp"

namespace tfc::keras {

struct LayerRow;

/// What to do about a layer that is not supported.
inline constexpr std::string_view kExportRemedy =
    "To compile the whole model, load it in Python with keras.models.load_model(path, "
    "compile=False, custom_objects=..., safe_mode=False), which runs the file's code. Then call "
    "model.export(\"folder\") and compile that folder. For a file of Keras 2, use tf_keras in "
    "place of keras.";

/// A result of a call of one of a model's layers. Those are numbered as in `Layer::parts`.
struct Reference {
  Int layer = 0;
  Int call = 0;
  Int result = 0;
};

/// For `Reference::result`, between the layers of a Sequential model.
inline constexpr Int kAllResults = -1;

/// The key of the object that stands for a tensor among a call's arguments. Its value is a number
/// in `Call::operands`.
inline constexpr std::string_view kOperandKey = "__operand__";

/// One use of a layer in a model.
struct Call {
  /// By their names. Those that have none are "#0", "#1" and so on, and the first is always "#0".
  Json arguments = Json::object();
  std::vector<Reference> operands;
};

struct Weight {
  std::string name;
  Constant value;
};

struct Layer {
  std::string name;
  std::string class_name;
  /// Without the layers in it.
  Json config;
  /// What `tfc inspect` and refusals call its kind.
  std::string label;
  /// Null for a model, and for a layer that is not supported.
  const LayerRow* row = nullptr;
  /// In the model around it.
  std::vector<Call> calls;

  /// A model's layers, the one or two in a wrapper, or a recurrent layer's cells.
  std::vector<Layer> parts;
  bool is_model = false;
  std::vector<Reference> inputs;
  std::vector<Reference> outputs;
  /// The keys by which a call may give the inputs in a dict.
  std::vector<std::string> input_keys;

  /// In the order in which Keras makes them, without those of its parts.
  std::vector<Weight> weights;
  /// The content of a lookup's file of tokens, if it has one.
  std::shared_ptr<const std::string> vocabulary;
  /// Why its weights are not to be had, if they are not.
  std::string fault;

  /// A bool in its config.
  bool has(std::string_view key, bool otherwise = false) const {
    return number_in(member(config, key)).value_or(otherwise ? 1 : 0) != 0;
  }
};

/// The numbers of the operands in one of a call's arguments, in Keras's order.
Ints operands_in(const Json& argument);

}  // namespace tfc::keras
