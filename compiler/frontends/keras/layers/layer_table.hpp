// The table of supported layers. Each file in layers/ and operations/ gives one family of rows.
#pragma once

#include "compiler/frontends/keras/layers/layer_call.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::keras {

using LayerLowering = std::function<Exprs(LayerCall&)>;

/// Of a layer's own weights, while it is not frozen.
struct WeightCounts {
  Int trainable = 0;
  Int others = 0;
};

/// Which mask a layer's result has. A mask says which steps of a sequence count.
enum class MaskRule : std::uint8_t {
  kDrops,
  /// That of its first operand.
  kKeeps,
  /// The same, but only in Keras 3.
  kKeepsInKeras3,
  /// It gives that very operand, so a layer that takes the mask off one takes it off both.
  kShares,
  kSharesInKeras3,
  /// It keeps the mask if it returns sequences.
  kSequence,
  /// It keeps the query's, and may take the masks off its operands.
  kAttention,
  /// For these, `LayerRow::lower_mask` makes one.
  kMakes,
  kMakesIfAsked,
  kMerges,
  kConcatenates,
};

/// Each list here is words with spaces between them.
struct LayerRow {
  /// Classes of layers, "ops." and a class of keras.ops, or "tf." and a function of a TFOpLambda.
  std::string_view names;
  LayerLowering lower;
  std::function<WeightCounts(const Layer&)> weights;
  /// The keys of its config and its call that change no result at inference. Names, initializers,
  /// regularizers, constraints and seeds need no mention.
  std::string_view ignored;
  /// The keys that hold the layers inside it.
  std::string_view parts;
  MaskRule masks = MaskRule::kDrops;
  /// Whether its results depend on its operands' masks.
  bool reads_masks = false;
  LayerLowering lower_mask;
  /// Whether training=True changes its results. Dropout within it needs no mention.
  bool differs_in_training = false;
  /// The names of the dense tensors that spell its result, if that is sparse or ragged. A model's
  /// output is those; see `LayerCall::gives_components`.
  std::string_view (*components)(const Layer&) = nullptr;
};

struct LayerFamily {
  std::string_view title;
  std::vector<LayerRow> rows;
};

/// So many kernels, and a bias unless the config has none.
std::function<WeightCounts(const Layer&)> kernels_and_bias(Int kernels);

LayerFamily core_layers();
LayerFamily activation_layers();
LayerFamily convolution_layers();
LayerFamily pooling_layers();
LayerFamily normalization_layers();
LayerFamily merging_layers();
LayerFamily reshaping_layers();
LayerFamily recurrent_layers();
LayerFamily attention_layers();
LayerFamily image_layers();
LayerFamily category_layers();
LayerFamily text_layers();
LayerFamily audio_layers();
LayerFamily elementwise_operations();
LayerFamily reducing_operations();
LayerFamily shaping_operations();
LayerFamily indexing_operations();
LayerFamily string_operations();
LayerFamily network_operations();

/// Null for a layer that is not supported.
const LayerRow* find_row(std::string_view name);
std::string layer_table_markdown();

}  // namespace tfc::keras
