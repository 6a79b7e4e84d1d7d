// The output modes of the layers that give categories: as indices, or as flags and counts.
#pragma once

#include "compiler/build/scope/ragged_facts.hpp"
#include "compiler/frontends/keras/layers/layer_call.hpp"

namespace tfc::keras {

/// "int", "one_hot", "multi_hot", "count" or "tf_idf", whichever way the config spells it.
std::string output_mode(LayerCall& call);
/// The policy's. Indices are int64, unless the policy has another integer.
DType dtype_of_categories(LayerCall& call);

struct EncodingOptions {
  /// A category that is not below it counts nowhere.
  Int depth = 0;
  DType dtype = DType::F32;
  /// What each element counts as, if not as 1.
  std::optional<Expr> element_weights;
  /// What each category's count is multiplied by.
  std::optional<Expr> category_weights;
};

/// `categories` as the layer's output mode has them, or the components of that.
Exprs encoded(LayerCall& call, Expr categories, const EncodingOptions& encoding);
/// The same for rows of any lengths, in the modes that count. The result's shape starts with
/// `batch`, which has an element for each row.
Exprs counted(LayerCall& call, Expr categories, const Partition& rows, const Dims& batch,
              const EncodingOptions& encoding);

/// For `LayerRow::components`, of a layer that has the setting `sparse`.
std::string_view sparse_components(const Layer& layer);

}  // namespace tfc::keras
