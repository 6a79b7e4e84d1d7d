// Rounds weights to integers of 8 or 4 bits, with the scales that give the least error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

/// Weights as columns, each of which gets a scale of its own. They lie as [batches, outer, columns,
/// inner], and a column's channels are its `outer` by `inner` elements.
struct ColumnShape {
  Int batches = 1;
  Int outer = 1;
  Int columns = 1;
  Int inner = 1;

  Int depth() const { return outer * inner; }
  Int all_columns() const { return batches * columns; }
  Int count() const { return all_columns() * depth(); }
  /// `column` counts through all batches.
  Int start_of(Int column) const {
    return column / columns * columns * depth() + column % columns * inner;
  }
  Int offset_of(Int channel) const { return channel / inner * columns * inner + channel % inner; }
  bool operator==(const ColumnShape&) const = default;
};

struct RoundingTask {
  ColumnShape shape;
  /// They are finite.
  std::span<const float> weights;
  /// For each channel, what a squared error in it counts for.
  std::vector<float> importance;
  /// For each channel, a factor that its weights get first.
  std::vector<float> gains;
};

/// weight * gain = code * the scale of its column
struct Int8Weights {
  /// In the order of the weights.
  std::vector<std::int8_t> codes;
  std::vector<float> scales;
  /// The RMS of the errors over that of the weights.
  double error = 0;
  /// The largest sum of the sizes of a column's integers.
  Int largest_sum = 0;
};

Int8Weights rounded_to_int8(const RoundingTask& task);

/// Nothing unless each column's weights are whole multiples of a scale, by factors that fit int8.
std::optional<Int8Weights> exactly_in_int8(const ColumnShape& shape,
                                           std::span<const float> weights);

/// Which 32 channels of a column are a group.
enum class Int4Grouping : std::uint8_t { kAdjacent, kEveryOther };

/// weight * gain = (code * multiplier + 16 * offset) * the scale of its column
struct Int4Weights {
  Int4Grouping grouping = Int4Grouping::kAdjacent;
  /// In each column. The last may have channels that do not exist.
  Int groups = 0;
  /// For each column and each of its groups; the codes also for each member of that.
  std::vector<std::uint8_t> codes;
  std::vector<std::uint8_t> multipliers;
  std::vector<std::int8_t> offsets;
  std::vector<float> scales;
  double error = 0;
  Int largest_sum = 0;

  Int channel_of(Int group, Int member) const;
};

/// No multiplier is above `largest_multiplier`, which is at most 255.
Int4Weights rounded_to_int4(const RoundingTask& task, Int4Grouping grouping,
                            Int largest_multiplier);

/// For weights of which each 32 adjacent ones in a column are a scale times -8 to 7. The codes
/// stay, and the scales are rounded to 127 levels. The groups lie as if each block of the depth had
/// its two halves interleaved. Nothing for other weights.
std::optional<Int4Weights> regrouped_int4(const ColumnShape& shape, std::span<const float> weights);

}  // namespace tfc
