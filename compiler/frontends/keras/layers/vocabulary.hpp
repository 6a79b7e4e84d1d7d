// A lookup's vocabulary, from its config or from a file, as Keras has it after loading the model.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// Its tokens are all strings or all integers.
struct Vocabulary {
  /// The mask's token, and then one for each index of unknown values. They have the first indices.
  std::vector<Json> special;
  std::vector<Json> tokens;
  /// Whether the list that the tokens come from began with the special ones.
  bool lists_special = false;

  Int size() const { return std::ssize(special) + std::ssize(tokens); }
};

/// `dtype` is string or int64. `mask_token` is null if there is none.
Vocabulary vocabulary_of(LayerCall& call, DType dtype, std::vector<Json> special,
                         const Json& mask_token);

/// A vector of such tokens.
Expr token_constant(Graph& graph, std::span<const Json> tokens, DType dtype);

}  // namespace tfc::keras
