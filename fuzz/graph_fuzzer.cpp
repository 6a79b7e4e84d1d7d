// Compiling and running a GraphDef, binary or text.

#include "fuzz/message_mutation.hpp"
#include "fuzz/model_trial.hpp"
#include "fuzz/target.hpp"

namespace tfc::fuzz {

void try_input(Bytes input) {
  try_model(write_temporary("model.pb", as_text(input)), input.size());
}

std::string mutated_input(Bytes input, Dice& dice) {
  proto::GraphDef graph;
  if (!graph.ParseFromString(as_text(input))) return mutated_bytes(as_text(input));
  graph.DiscardUnknownFields();
  mutate_graph(graph, dice);
  return serialized(graph, dice);
}

}  // namespace tfc::fuzz
