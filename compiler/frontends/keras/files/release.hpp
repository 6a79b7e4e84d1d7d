// The release of Keras that wrote a file, and what layers do differently from one to the next.
#pragma once

#include <compare>

namespace tfc::keras {

struct Release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Release&) const = default;

  bool is_keras_3() const { return major >= 3; }
  /// A layer whose input is a list of tensors passes no mask on.
  bool drops_masks_of_lists() const { return is_keras_3() && *this < Release{3, 4}; }
  /// Discretization's one_hot drops a last dimension of extent 1, as the other layers' does.
  bool squeezes_one_hot_bins() const { return !is_keras_3() || *this >= Release{3, 4}; }
  /// A merged step counts if any of its operands does. Earlier, it counts only if all do.
  bool unites_masks() const { return *this >= Release{3, 4}; }
  /// MultiHeadAttention takes the masks off its operands, for their later readers too.
  bool attention_takes_masks() const { return *this >= Release{3, 8}; }
  /// Softmax gives zeros where it is masked, even if that is everywhere.
  bool zeroes_masked_softmax() const { return *this >= Release{3, 10}; }
  bool zeroes_masked_attention() const { return *this >= Release{3, 16}; }
  /// At inference RandomCrop passes its images on. Earlier, it resizes them.
  bool skips_random_crop() const { return *this >= Release{3, 8}; }
  /// Whether recurrent layers and TimeDistributed pass a mask on.
  bool sequence_layers_keep_masks() const { return *this < Release{3, 16}; }
  /// A vocabulary's lines end at any of Unicode's line breaks, and empty ones at its end are
  /// dropped.
  bool reads_unicode_lines() const { return *this >= Release{3, 14}; }
  /// Whether `predict` overrides the training=True with which a layer was called.
  bool overrides_training() const { return is_keras_3() && *this < Release{3, 16}; }
};

/// For a file of Keras 3 that does not say.
inline constexpr Release kLatestRelease{3, 16};

}  // namespace tfc::keras
