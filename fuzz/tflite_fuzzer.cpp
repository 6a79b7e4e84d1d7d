// Describing, compiling and running a .tflite file, alone or in a bundle.

#include "compiler/frontends/frontend.hpp"
#include "fuzz/model_trial.hpp"
#include "fuzz/target.hpp"
#include "fuzz/tflite_mutation.hpp"

namespace tfc::fuzz {

void try_input(Bytes input) {
  const std::string path = write_temporary("model.tflite", as_text(input));
  ModelChoice choice;
  succeeds([&] {
    const std::vector<std::string> members = bundled_models(path);
    if (!members.empty()) choice.member = members[input.size() % members.size()];
    metadata_of(path, choice);
  });
  // Most mutations keep a file's size.
  try_model(path, std::hash<std::string_view>()(as_text(input)), choice);
}

std::string mutated_input(Bytes input, Dice& dice) {
  const std::optional<std::string> mutated =
      dice.one_in(10) ? std::nullopt : mutated_tflite(as_text(input), dice);
  return mutated ? *mutated : mutated_bytes(as_text(input));
}

}  // namespace tfc::fuzz
