// Compiling and running a Keras model. An input is the JSON of an architecture, after its length in
// four bytes, and then its file of weights. With no JSON, that file is a whole .h5 or .keras file.

#include <cmath>
#include <nlohmann/json.hpp>

#include "fuzz/dice.hpp"
#include "fuzz/model_trial.hpp"
#include "fuzz/target.hpp"

namespace tfc::fuzz {
namespace {

using Json = nlohmann::json;

struct KerasFiles {
  std::string architecture;
  std::string weights;

  explicit KerasFiles(std::string_view input) {
    std::uint32_t length = 0;
    input.remove_prefix(input.copy(reinterpret_cast<char*>(&length), sizeof length));
    architecture = input.substr(0, length);
    weights = input.substr(architecture.size());
  }

  std::string joined() const {
    const std::uint32_t length = architecture.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + architecture +
           weights;
  }
};

/// The values that may change a result. The mutations would otherwise go mostly to the others.
void collect_values(Json& value, std::vector<Json*>& all, Int depth) {
  constexpr Int kDeepest = 64;
  all.push_back(&value);
  if (!value.is_structured() || depth > kDeepest) return;
  for (const auto& [key, inner] : value.items()) {
    const bool is_idle = key.ends_with("izer") || key.ends_with("_constraint") ||
                         key == "registered_name" || key == "build_config" || key == "module";
    if (!is_idle) collect_values(inner, all, depth + 1);
  }
}

Json any_word(Dice& dice) {
  static constexpr auto kWords = std::to_array<std::string_view>({"same",
                                                                  "valid",
                                                                  "causal",
                                                                  "channels_first",
                                                                  "float16",
                                                                  "float64",
                                                                  "int32",
                                                                  "int64",
                                                                  "bool",
                                                                  "uint8",
                                                                  "complex64",
                                                                  "string",
                                                                  "mixed_bfloat16",
                                                                  "softmax",
                                                                  "glu",
                                                                  "sparsemax",
                                                                  "one_hot",
                                                                  "count",
                                                                  "concat",
                                                                  "NaN",
                                                                  "Dense",
                                                                  "Conv1D",
                                                                  "LSTM",
                                                                  "GRU",
                                                                  "RNN",
                                                                  "Bidirectional",
                                                                  "TimeDistributed",
                                                                  "Sequential",
                                                                  "Functional",
                                                                  "InputLayer",
                                                                  "Add",
                                                                  "Concatenate",
                                                                  "Masking",
                                                                  "Embedding",
                                                                  "Attention"});
  return dice.among(kWords);
}

void mutate_list(Json& list, Dice& dice) {
  const Int place = dice.below(std::ssize(list));
  if (dice.one_in(2)) {
    list.erase(place);
  } else {
    list.insert(list.begin() + place, Json(list[dice.below(std::ssize(list))]));
  }
}

void mutate_architecture(Json& architecture, Dice& dice) {
  std::vector<Json*> all;
  collect_values(architecture, all, 0);
  Json& value = *dice.among(all);
  if (dice.one_in(8)) {
    value = Json(*dice.among(all));
  } else if (dice.one_in(16)) {
    value = dice.one_in(2) ? Json() : dice.one_in(2) ? Json::array({value}) : Json::array();
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_number_float()) {
    value = dice.real();
  } else if (value.is_number() || value.is_null()) {
    value = dice.integer(value.is_null() ? 1 : value.get<Int>());
  } else if (value.is_string()) {
    value = dice.one_in(3) ? Json(mutated_bytes(value.get<std::string>())) : any_word(dice);
  } else if (value.is_array() && !value.empty()) {
    mutate_list(value, dice);
  } else if (!value.empty()) {
    value.erase(std::next(value.begin(), dice.below(std::ssize(value))));
  }
}

/// HDF5 is full of addresses, so its bytes are changed where they lie.
void damage_in_place(std::string& file, Dice& dice) {
  if (file.empty() || dice.one_in(8)) {
    file = mutated_bytes(file);
    return;
  }
  for (Int changes = 1 + dice.below(3); changes > 0; --changes) {
    Int place = dice.below(std::ssize(file));
    // Most of a small file is zeros that nothing reads.
    while (place + 1 < std::ssize(file) && file[place] == 0) ++place;
    file[place] = static_cast<char>(dice.integer(file[place]));
  }
}

}  // namespace

void try_input(Bytes input) {
  const KerasFiles files(as_text(input));
  const std::filesystem::path weights = write_temporary("model.h5", files.weights);
  try_model(
      files.architecture.empty() ? weights : write_temporary("model.json", files.architecture),
      input.size());
}

std::string mutated_input(Bytes input, Dice& dice) {
  KerasFiles files(as_text(input));
  constexpr std::size_t kMostBrackets = 4096;
  // Copying a value takes as much of the stack as that is deep.
  const bool is_shallow = std::ranges::count(files.architecture, '[') < Int{kMostBrackets};
  Json architecture = Json::parse(is_shallow ? files.architecture : "", nullptr, false);
  if (files.architecture.empty() || dice.one_in(10)) {
    damage_in_place(files.weights, dice);
  } else if (architecture.is_discarded() || dice.one_in(32)) {
    files.architecture = mutated_bytes(files.architecture);
  } else {
    for (Int changes = 1 + dice.below(2); changes > 0; --changes)
      mutate_architecture(architecture, dice);
    files.architecture = architecture.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return files.joined();
}

}  // namespace tfc::fuzz
